import json
import os
import random
import sqlite3
import sys
import time

import pytest

from tests.fake_provider import KEY, Say, Status


def test_with_only_a_deepseek_key_chat_an_image_and_a_search_work(cli, fake, picture, monkeypatch, home):
    for name, value in fake.deepseek_env().items():
        monkeypatch.setenv(name, value)
    fake.script(
        Say(calls=[("web_search", {"queries": ["red"]})]), Say(sources=["https://a.example/"]), "Red."
    )
    code, out, err = cli("headless", "What colour?", "--image", picture("../outside.png"), "--json")
    result = json.loads(out)
    assert (code, err, result["answer"]) == (0, "", "Red.")
    assert list(result) == ["answer", "sessionId", "toolCalls", "usage"]
    assert "https://a.example/" in result["toolCalls"][0]["result"]
    assert (fake.requests[0].model, len(fake.requests[0].images)) == ("deepseek-flash", 1)
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_with_no_key_it_prints_the_command_that_sets_one(cli, fake, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", fake.url)
    code, out, err = cli("headless", "hi")
    assert (code, out) == (1, "") and "composer credentials set DEEPSEEK_API_KEY" in err


def test_resume_and_model(cli, fake, home):
    fake.install(home)
    session = json.loads(cli("headless", "one", "--model", "fake/vision", "--json").out)["sessionId"]
    assert cli("headless", "--resume", session, "two").out == "pong\n"
    assert (fake.requests[1].model, fake.requests[1].text) == ("vision", "one\npong\ntwo")
    assert f"the latest is {session}" in cli("headless", "--resume", "nope", "x").err
    assert 'did you mean "fake"' in cli("headless", "--model", "fak/text", "x").err


def test_the_task_comes_from_stdin(spawn, fake, home):
    fake.install(home)
    assert spawn("headless").communicate("\ufeffgröße?\r\n") == ("pong\n", "")
    spawn("headless", "Sum up:", "-").communicate("text")
    assert [request.last for request in fake.requests] == ["größe?", "Sum up: text"]


@pytest.mark.parametrize("reply", [Status(401), Say("half an answer", cut=2), Say("")])
def test_a_failed_reply_is_exit_1_with_nothing_on_stdout(cli, fake, home, reply):
    fake.install(home)
    fake.default = reply
    code, out, err = cli("headless", "hi")
    assert (code, out) == (1, "") and "error" in err and "to go on: --resume " in err


def test_a_refused_message_leaves_no_session_and_its_picture_expires(cli, fake, home, picture):
    def stored():
        return [path for path in (home / "attachments").rglob("*") if path.is_file()]

    fake.install(home, model="vision")
    sent, unsent = picture("sent.png"), picture("unsent.png", colour="blue")
    assert cli("headless", "Too many", *["--image", unsent] * 21).code == 1
    assert cli("sessions", "list").out == ""
    assert cli("headless", "One", "--image", sent).code == 0 and len(stored()) == 2
    for path in stored():
        os.utime(path, (0, time.time() - 8 * 24 * 3600))
    cli("headless", "A week later")
    assert [path.read_bytes() for path in stored()] == [sent.read_bytes()]


def test_a_refused_message_leaves_the_session_that_it_resumed(cli, fake, home, picture):
    fake.install(home, model="vision")
    session = json.loads(cli("headless", "--json", "Keep me").out)["sessionId"]
    assert "the limit is 20" in cli("headless", "More", "--resume", session, *["--image", picture()] * 21).err
    assert "Keep me" in cli("sessions", "show", session).out


def test_a_broken_service_is_named_with_its_cause(cli):
    err = cli("headless", "hi", "--set", "sessions.path=[1]").err
    assert 'the service "sessions" is not running: row "sessions" is failed' in err


def test_on_a_terminal_it_streams_and_shows_the_tools(cli, fake, home, picture, monkeypatch):
    fake.install(home)
    fake.script(Say("Look.", calls=[("show_image", {"file_path": picture().name})]), "There\x1b[2J.")
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    _, out, err = cli("headless", "show it")
    assert out == "Look.\nThere [2J.\n"
    assert "> show_image" in err and "< show_image file://" in err and "--resume " in err


def test_processes_share_a_store_that_none_has_made_yet(spawn, fake, home):
    fake.install(home)
    processes = [spawn("headless", f"task {index}") for index in range(6)]
    assert [process.communicate() for process in processes] == [("pong\n", "")] * 6
    assert sqlite3.connect(home / "sessions.sqlite3").execute("SELECT count(*) FROM messages").fetchone() == (
        12,
    )
    assert os.name != "posix" or not (home / "sessions.sqlite3").stat().st_mode & 0o077


def test_being_killed_at_any_point_loses_no_finished_message(cli, spawn, fake, home):
    fake.install(home)
    session = json.loads(cli("headless", "start", "--json").out)["sessionId"]
    fake.default = lambda _: Say(calls=[("nope", {}), ("show_image", {"file_path": "gone.png"})])
    chance = random.Random(0)
    for index in range(6):
        process = spawn("headless", "--resume", session, f"round {index}", "--set", "agent.maxSteps=9999")
        fake.wait_for(len(fake.requests) + 1)
        time.sleep(chance.random() / 30)
        process.kill()
        process.wait()
    fake.default = "whole"
    assert cli("headless", "--resume", session, "end").out == "whole\n"
    final = fake.requests[-1].messages
    words = fake.requests[-1].text.split()  # Not by message: two of the user's in a row are sent as one.
    assert all((sent := request.text.split()) == words[: len(sent)] for request in fake.requests)
    calls = [call["id"] for message in final for call in message.get("tool_calls", ())]
    assert sorted(calls) == sorted(message["tool_call_id"] for message in final if message["role"] == "tool")
    assert sqlite3.connect(home / "sessions.sqlite3").execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_cut_answer_is_printed_and_kept_and_is_no_success(cli, fake, home):
    fake.install(home)
    fake.script(*[Say("half", truncated=True)] * 2)
    code, out, err = cli("headless", "hi")
    assert (code, out) == (1, "half\n") and "was cut off" in err
    code, out, _ = cli("headless", "hi", "--json")
    result = json.loads(out)
    assert (code, result["code"], result["partial"], "answer" in result) == (1, "TRUNCATED", "half", False)
    cli("headless", "--resume", result["sessionId"], "go on")
    assert fake.requests[-1].text == "hi\nhalf\ngo on"


@pytest.mark.parametrize("option", ["--resume", "--model"])
def test_an_empty_option_is_an_error(cli, fake, home, option):
    fake.install(home)
    code, _, err = cli("headless", option, "", "hi")
    assert code == 1 and "there is no " in err and fake.requests == []


@pytest.mark.parametrize("text", ['{"x": NaN}', '{"x": 1e999}', "[" * 3000], ids=["nan", "huge", "deep"])
def test_arguments_that_are_no_json_are_printed_as_text(cli, fake, home, text):
    fake.install(home)
    fake.script(Say(calls=[("nope", text)]))
    assert json.loads(cli("headless", "hi", "--json").out)["toolCalls"][0]["arguments"] == text


def test_a_retry_shows_in_a_pipe(cli, fake, home):
    fake.install(home)
    fake.script(Status(429))
    code, out, err = cli("headless", "hi")
    assert (code, out) == (0, "pong\n") and "HTTP 429: no; trying again" in err


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_an_answer_that_a_full_disk_cannot_keep_is_still_printed(spawn, fake, home, options):
    import resource

    fake.install(home)
    fake.default = Say(answer := "word " * 100_000 + "end", stream=False)
    limit = (resource.RLIMIT_FSIZE, (300_000, 300_000))
    process = spawn("headless", "hi", *options, preexec_fn=lambda: resource.setrlimit(*limit))
    out, err = process.communicate()
    assert (json.loads(out)["answer"] if options else out.rstrip()) == answer
    assert process.returncode == 1 and "the answer was not saved" in err
