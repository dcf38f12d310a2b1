import json

import pytest

from tests.fake_provider import Say, Status


@pytest.fixture
def ask(cli, fake, home):
    fake.install(home)
    return lambda *words: json.loads(cli("headless", "--json", *words).out)["sessionId"]


def test_sessions_are_listed_latest_first_and_found_by_words(cli, ask, fake):
    assert cli("sessions") == (0, "", "there are no sessions\n")
    fake.script("Take the ferry.")
    first, second = ask("How do I get to Mull?"), ask("Hello\x1b[2J")
    out = cli("sessions", "list").out
    assert [line.split()[0] for line in out.splitlines()] == [second, first] and "\x1b" not in out
    out = cli("sessions", "list", "FERRY", "mull").out
    assert first in out and second not in out and "Take the ferry." in out
    _, out, err = cli("sessions", "list", "--json", "--limit", "1")
    assert [session["id"] for session in json.loads(out)] == [second] and "there are more" in err
    for limit in (0, 2, 10**30):
        _, out, err = cli("sessions", "list", "--limit", limit)
        assert len(out.splitlines()) == 2 and err == ""


def test_a_session_is_shown_and_exported_with_how_its_turns_ended(cli, ask, fake, picture):
    fake.script(
        Say(calls=[("show_image", {"file_path": picture().name})]),
        Say("Voilà:\n```py\nprint(1)", truncated=True),
        Status(400, "bad day"),
    )
    session = ask("Show it")
    ask("--resume", session, "Go on")
    markdown = cli("sessions", "export", session).out
    assert markdown.startswith("# Show it\n") and "Shown to the user" in markdown
    assert "[Image: photo.png, 64x48 px]" in markdown
    assert "print(1)\n```\n\n*Cut off: " in markdown and markdown.endswith("bad day*\n")
    shown = cli("sessions", "show", session).out
    assert "Voilà" in shown and "Shown to the user" not in shown
    data = json.loads(cli("sessions", "export", session, "--json").out)
    assert data["session"]["id"] == session
    assert [message["ending"]["kind"] for message in data["messages"] if "ending" in message] == [
        "cut",
        "failed",
    ]


def test_a_fence_in_a_calls_arguments_does_not_end_their_block(cli, ask, fake):
    fake.script(Say(calls=[("nope", "```\n# not a heading")]))
    assert "````json\n```\n# not a heading\n````\n" in cli("sessions", "export", ask("Go")).out


def test_delete_takes_the_pictures_too_and_a_wrong_id_deletes_nothing(cli, ask, home, picture):
    first, second = ask("One", "--image", picture()), ask("Two")
    code, _, err = cli("sessions", "delete", first, "nope")
    assert code == 1 and 'no session "nope"' in err and first in cli("sessions").out
    assert cli("sessions", "delete", first, second).out == f"deleted {first}  One\ndeleted {second}  Two\n"
    assert cli("sessions").out == "" and not any(path.is_file() for path in home.glob("attachments/**/*"))


def test_an_id_with_a_stray_space_is_refused_and_not_exported_as_an_empty_session(cli, ask):
    session = ask("One")
    code, out, err = cli("sessions", "export", f"{session} ")
    assert (code, out) == (1, "") and f'there is no session "{session} "' in err


def test_a_project_in_the_working_directory_changes_nothing(cli, ask, write):
    session = ask("One")
    write("pyproject.toml", '[tool.composer]\nprofile = "dev"\n')
    write("profiles/dev/profile.yml", "bundles: []\n")
    assert session in cli("sessions", "list").out
