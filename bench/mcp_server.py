"""`composer mcp` over its pipes: its start, its list of tools and its calls, at two sizes."""

import json
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from statistics import median
from time import perf_counter
from typing import Any

from PIL import Image

from bench.harness import Bench, duration
from bench.headless import ROUTE
from tests.fake_provider import FakeProvider

TOOLS = 20
RESULT_CHARS = 20_000
RECORDS = 200
PHOTOS = ((2560, 1920), (8096, 6072))  # Both are larger than what a model is sent.
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
PLUGIN = """\
from dataclasses import dataclass
from pathlib import Path

from composer.services.messages import Image
from composer.services.tools import Output

inject = ["tools", "attachments"]

@dataclass
class Config:
    count: int
    prefix: str

def apply(ctx, config):
    async def text(length: int, title: str = "", tags: list[str] | None = None):
        return ("A line of text.\\n" * length)[:length]

    async def records(length: int):
        return [{"id": number, "name": f"record {number}"} for number in range(length)]

    async def picture(path: str):
        return Output((Image(await ctx.attachments.save(Path(path).read_bytes())),))

    for tool in (text, records, picture):
        ctx.tools.register(tool)
    for number in range(config.count):
        ctx.tools.register(text, name=f"{config.prefix}_{number}")
"""


class Client:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._ids = count(1)

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        self.send(method=method, params=params, id=next(self._ids))
        while "id" not in (answer := json.loads(self._process.stdout.readline())):
            pass  # A notification.
        assert not answer["result"].get("isError"), answer
        return answer["result"]

    def wait_for(self, method: str) -> None:
        while json.loads(self._process.stdout.readline()).get("method") != method:
            pass

    def send(self, **message: Any) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


def run(bench: Bench) -> None:
    with FakeProvider() as fake:
        route = ROUTE.replace("SERVER", fake.url).replace("{id: m}", "{id: m, input: [text, image]}")
        bench.write("composer-home/cordis.patch.yml", route)
        usual, large = _measure(bench, 1, PHOTOS[0]), _measure(bench, 10, PHOTOS[1])
    for job, seconds in usual.items():
        growth = large[job] / seconds
        times = f"{duration(seconds)}, then {duration(large[job])} ({growth:.1f} times)"
        bench.row(f"MCP, ten times {job}", times, "", "", "at most 12", growth <= 12)


def _measure(bench: Bench, scale: int, size: tuple[int, int]) -> dict[str, float]:
    bench.write("plugin.py", PLUGIN)
    _configure(bench, scale, "tool")
    starts = [_start(bench) for _ in range(bench.runs + 1)][1:]
    times = range(bench.runs + 1)
    photos = [_photo(bench, size, seed) for seed in times]  # Each is new to the server.
    calls = {
        f"{TOOLS} tools: a small call": ("text", [{"length": 10} for _ in times]),
        f"a result of {RESULT_CHARS:,} characters": (
            "text",
            [{"length": RESULT_CHARS * scale} for _ in times],
        ),
        f"a result of {RECORDS} records": ("records", [{"length": RECORDS * scale} for _ in times]),
        "5 megapixels: `show_image`": ("show_image", [{"file_path": name} for name in photos]),
        "5 megapixels: `read_image`": ("read_image", [{"file_path": name} for name in photos]),
        "5 megapixels: an image as the result": ("picture", [{"path": name} for name in photos]),
    }
    with _launched(bench) as client:
        seconds = {
            f"{TOOLS} tools: launch and list them": median(starts),
            f"{TOOLS} tools: list them again": _median_seconds(client, "tools/list", [{} for _ in times]),
        }
        seconds[f"{TOOLS} tools: an edit that replaces them"] = median(
            _edit(bench, client, scale, n) for n in times
        )
        for job, (tool, arguments) in calls.items():
            requests = [{"name": tool, "arguments": each} for each in arguments]
            seconds[job] = _median_seconds(client, "tools/call", requests)
    return seconds


@contextmanager
def _launched(bench: Bench) -> Iterator[Client]:
    """From the development install, which has the extra `mcp`. Closing its input ends it."""
    command = [sys.executable, "-P", "-m", "composer", "mcp", "--patch", "mcp.yml"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=bench.folder, env=bench.env, **pipes) as process:
        client = Client(process)
        client.ask("initialize", HELLO)
        client.send(method="notifications/initialized")
        yield client


def _start(bench: Bench) -> float:
    began = perf_counter()
    with _launched(bench) as client:
        assert len(client.ask("tools/list", {})["tools"]) > TOOLS
        return perf_counter() - began


def _configure(bench: Bench, scale: int, prefix: str) -> None:
    config = f"{{count: {TOOLS * scale}, prefix: {prefix}}}"
    bench.write("mcp.yml", f"- insert: [{{name: ./plugin.py, config: {config}}}]\n")


def _edit(bench: Bench, client: Client, scale: int, number: int) -> float:
    """From saving the patch until the client has been told, and has the new list."""
    began = perf_counter()
    _configure(bench, scale, f"edit{number}")
    client.wait_for("notifications/tools/list_changed")
    assert f"edit{number}_0" in [tool["name"] for tool in client.ask("tools/list", {})["tools"]]
    return perf_counter() - began


def _median_seconds(client: Client, method: str, requests: list[dict[str, Any]]) -> float:
    seconds = []
    for params in requests:
        began = perf_counter()
        client.ask(method, params)
        seconds.append(perf_counter() - began)
    return median(seconds[1:])


def _photo(bench: Bench, size: tuple[int, int], seed: int) -> str:
    """Blurred noise, which compresses about as well as a photo."""
    small = (size[0] // 8, size[1] // 8)
    noise = Image.frombytes("RGB", small, random.Random(seed).randbytes(3 * small[0] * small[1]))
    name = f"photo{seed}.jpg"
    noise.resize(size).save(bench.folder / name, quality=90)
    return name
