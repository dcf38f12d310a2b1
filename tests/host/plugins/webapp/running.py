"""A running app, as a script or a person at the page would use it."""

import json
import sqlite3
from base64 import b64encode
from contextlib import closing, contextmanager

import httpx
import yaml

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_HAND_OVER = """([data, name, how]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(data), (char) => char.charCodeAt(0))], name));
    const options = {clipboardData: transfer, dataTransfer: transfer, bubbles: true, cancelable: true};
    const event = how === "paste" ? new ClipboardEvent(how, options) : new DragEvent(how, options);
    document.querySelector("textarea").dispatchEvent(event);
}"""


class App:
    def __init__(self, url, process):
        self.url = url
        self.process = process
        self.origin, _, self.token = url.partition("/?token=")
        headers = {"authorization": f"Bearer {self.token}"}
        self.client = httpx.Client(base_url=self.origin, headers=headers, trust_env=False, timeout=30)

    def get(self, path, **query):
        return _data(self.client.get(path, params=query))

    def post(self, path, **fields):
        return _data(self.client.post(path, json=fields))

    def refusal(self, path, **fields):
        """The first message of a POST that must fail."""
        response = self.client.post(path, json=fields)
        assert response.is_client_error, response.text
        return response.json()["diagnostics"][0]["message"]

    @contextmanager
    def answers(self):
        """The events of every answer from now on."""
        with self.client.stream("GET", "/api/events") as response:
            events = (json.loads(line[6:]) for line in response.iter_lines() if line)
            assert next(events)["topic"] == "connected"
            yield (event["data"] for event in events if event["topic"] == "chat/answer")

    def ask(self, text, **fields):
        """Send a message, and return the session once its answer has ended."""
        with self.answers() as events:
            session = self.post("/api/chat/messages", text=text, **fields)["session"]
            until(events, "end")
        return self.get(f"/api/chat/sessions/{session}")

    def visit(self, page, address=""):
        page.goto(f"{self.url}#/{address}")


def until(events, kind):
    return next(event for event in events if event["type"] == kind)


def store_chats(app, home, chats):
    """Put chats in the log, oldest first. Their texts are a user's and a model's in turn."""
    app.get("/api/chat/sessions")  # This makes the store.

    def message(number, text):
        role = "assistant" if number % 2 else "user"
        return json.dumps({"role": role, "route": None, "content": [{"type": "text", "text": text}]})

    with closing(sqlite3.connect(home / "sessions.sqlite3")) as database, database:
        for age, (name, texts) in enumerate(chats.items()):
            database.execute("INSERT INTO sessions VALUES (?, ?, NULL, 0, ?)", [name, f"Chat {name}", age])
            rows = [(name, message(*numbered)) for numbered in enumerate(texts)]
            database.executemany("INSERT INTO messages (session, json) VALUES (?, ?)", rows)


def hold(page, pattern, method=None):
    """Keep the matching requests waiting until the returned function is called."""
    held, released = [], []

    def meet(route):
        if released or method not in (None, route.request.method):
            route.continue_()
        else:
            held.append(route)

    page.route(pattern, meet)

    def release():
        released.append(True)
        for route in held:
            route.continue_()

    return release


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def settings_in(home):
    return yaml.safe_load((home / "settings.yaml").read_text())


def answers(page):
    return page.get_by_role("article", name="Answer")


def message_box(page):
    return page.get_by_role("textbox", name="Message")


def say(page, text):
    message_box(page).fill(text)
    page.get_by_role("button", name="Send", exact=True).click()


def hand_over(page, path, how="paste"):
    """Paste or drop a file."""
    message_box(page).wait_for()
    page.evaluate(_HAND_OVER, [b64encode(path.read_bytes()).decode(), path.name, how])


def _data(response):
    assert response.is_success, response.text
    return response.json()
