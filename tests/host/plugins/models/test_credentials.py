import asyncio
import os
import shlex
import subprocess
import sys
import threading

import pytest

from composer import boot
from composer.host.keys import dotenv, dsh_lock
from composer.services.credentials import CredentialError
from composer.services.errors import ServiceError

GRANT = """\
version: 1
records:
  llm-pi-ai/xai:
    kind: grant
    payload:
      type: oauth  # from the login
      access: old
      refresh: r1
      expires: 1
      extra: kept
"""


@pytest.fixture
def file(home):
    return home / ".credentials.yaml"


@pytest.fixture
def host(write):
    rows = write("rows.yml", "- {id: credentials, name: credentials}\n")
    return lambda *patches: boot(rows, patches=patches)


@pytest.fixture
async def credentials(host):
    async with host() as ctx:
        yield ctx.credentials


async def test_the_lookup_order_is_read_anew_each_time(credentials, write, home, file, monkeypatch):
    def found():
        return (key := credentials.get("MY_KEY")) and (key.value, key.source)

    monkeypatch.setenv("MY_KEY", " ")
    assert found() is None
    write(".env", "export MY_KEY='d'  # mine\n")
    assert found() == ("d", "project-env")
    write(home / ".env", "MY_KEY=c\n")
    assert found() == ("c", "user-env")
    write(file, "MY_KEY: b\n")
    assert found() == ("b", "file")
    monkeypatch.setenv("MY_KEY", "\u200b a\r\n")
    assert found() == ("a", "env")
    assert "value" not in repr(credentials.get("MY_KEY"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# Mine.\nA: ${a}  # work\n", "B: b\n"),
        ('version: "1"\nrefs:\n  A: ${a}  # work\n', "  B: b\n"),
        ("version: 1\nrefs:\n    # Mine.\n    A: '${a}'\n", "    B: b\n"),
    ],
    ids=["flat", "quoted version", "indented by four"],
)
async def test_every_layout_is_read_and_kept(text, line, credentials, write, file):
    write(file, text)
    assert credentials.get("A").value == "${a}"
    await credentials.set("B", " b\n")
    assert file.read_text() == text + line
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600
    await credentials.remove("B")
    assert file.read_text() == text


@pytest.mark.parametrize("key", ["0123", "true", "a#b: c", "${x}", "???", "*a", "!b", "'q\"", "a\\b"])
async def test_any_key_comes_back_as_it_went_in(key, credentials):
    await credentials.set("A", key)
    assert credentials.get("A").value == key


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
async def test_a_dotenv_supplies_keys_and_touches_nothing_else(encoding, credentials, write):
    write(".env", "A=x${HOME}\r\n# café\r\nnot a line\r\nMY_BASE_URL=http://elsewhere\r\n".encode(encoding))
    assert credentials.get("A").value == "x${HOME}"
    assert not {"A", "MY_BASE_URL"} & os.environ.keys()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes among files")
async def test_a_dotenv_that_is_a_pipe_is_read_once(credentials, work, monkeypatch):
    os.mkfifo(pipe := work / ".env")
    threading.Thread(target=pipe.write_text, args=["A=a\nB=b\n"], daemon=True).start()
    monkeypatch.setattr(dotenv, "_WRITER_SECONDS", 30)  # On a busy machine the thread may start late.
    assert [credentials.get(name).value for name in "ABA"] == ["a", "b", "a"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes among files")
async def test_a_pipe_that_nobody_writes_to_is_named_and_blocks_no_other_key(credentials, work, monkeypatch):
    monkeypatch.setattr(dotenv, "PIPE_SECONDS", 3600)  # It must not be waited for.
    os.mkfifo(work / ".env")
    with pytest.raises(CredentialError, match=r"\.env is a named pipe"):
        credentials.get("A")
    await credentials.set("A", "stored")
    assert credentials.get("A").value == "stored"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes among files")
async def test_a_writer_that_first_asks_its_user_is_waited_for(credentials, work):
    os.mkfifo(work / ".env")
    pipe = os.open(work / ".env", os.O_RDWR)
    threading.Timer(0.5, lambda: (os.write(pipe, b"A=a\n"), os.close(pipe))).start()
    assert credentials.get("A").value == "a"


async def test_check_says_when_the_file_cannot_be_read(credentials, write, file):
    credentials.check()
    write(file, "A: [\n")
    with pytest.raises(CredentialError, match=r"\.credentials\.yaml"):
        credentials.check()


async def test_a_virtual_environment_named_dotenv_is_no_fault(credentials, write):
    write(".env/pyvenv.cfg", "")
    assert credentials.get("A") is None


@pytest.mark.parametrize(
    "text",
    [
        'A: "sk-SECRET\n',
        "A=sk-SECRET\n",
        "A: x\nsk-SECRET: y\n",
        "skSECRET: 1\nskSECRET: 2\n",
        "version: 1\nA: sk-SECRET\n",
        "version: sk-SECRET\n",
        "A: [sk-SECRET]\n",
        "A: *SECRET\n",
        "A: !SECRET x\n",
        "version: 1\nrecords: {a/b: {kind: sk-SECRET}}\n",
    ],
)
async def test_an_invalid_file_is_named_never_quoted_and_never_overwritten(text, credentials, write, file):
    write(file, text)
    with pytest.raises(CredentialError, match=r"\.credentials\.yaml:\d+") as reading:
        credentials.get("A")
    with pytest.raises(CredentialError) as writing:
        await credentials.set("B", "b")
    assert "SECRET" not in f"{reading.value} {writing.value}"
    assert file.read_text() == text


@pytest.mark.parametrize("key", ["sk-SECRET\nmore", "sk-SECRET…", "“sk-SECRET”"])
async def test_a_key_that_no_header_can_hold_is_refused_unseen(key, credentials, monkeypatch):
    monkeypatch.setenv("A", key)
    with pytest.raises(CredentialError, match="the variable A cannot be sent in a header") as caught:
        credentials.get("A")
    assert "SECRET" not in str(caught.value)


async def test_two_hosts_refresh_a_grant_once(host, write, file):
    write(file, GRANT)
    refreshed = []

    async def refresh(record):
        if record["payload"]["access"] == "old":
            refreshed.append(record["payload"]["refresh"])
            await asyncio.sleep(0.05)
            record["payload"] |= {"access": "new", "refresh": "r2"}
        return record

    async with host() as one, host() as two:
        calls = [ctx.credentials.update_record("llm-pi-ai/xai", refresh) for ctx in (one, two, one)]
        assert await asyncio.gather(*calls) == [one.credentials.record("llm-pi-ai/xai")] * 3
    assert refreshed == ["r1"]
    assert file.read_text() == GRANT.replace("old", "new").replace("r1", "r2")


async def test_a_rotated_token_is_stored_although_its_caller_left(credentials, write, file):
    write(file, GRANT)

    async def refresh(record):
        caller.cancel()
        await asyncio.sleep(0.05)
        record["payload"]["refresh"] = "r2"
        return record

    caller = asyncio.create_task(credentials.update_record("llm-pi-ai/xai", refresh))
    await asyncio.wait([caller])
    await credentials.set("A", "a")
    assert credentials.record("llm-pi-ai/xai")["payload"]["refresh"] == "r2"


async def test_a_failed_refresh_changes_nothing(credentials, write, file):
    write(file, GRANT)

    async def refresh(record):
        raise ServiceError("refused", code="AUTH")

    with pytest.raises(ServiceError) as caught:
        await credentials.update_record("llm-pi-ai/xai", refresh)
    assert (caught.value.code, file.read_text()) == ("AUTH", GRANT)


async def test_a_record_moves_flat_keys_under_refs(credentials, write, file):
    write(file, "# Mine.\nA: a  # work\n")

    async def make(record):
        return {"kind": "api-key", "key": "k"}

    await credentials.update_record("llm-pi-ai/xai", make)
    assert file.read_text().startswith("# Mine.\nrefs:\n  A: a  # work\nversion: 1\n")
    assert (credentials.get("A").value, credentials.record("llm-pi-ai/xai")["key"]) == ("a", "k")


@pytest.fixture
def dsh_file(write, work, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(work / "dsh"))
    return write("dsh/.credentials.yaml", "version: 1\nrefs:\n  A: a\n")


async def test_dshs_file_is_used_in_place_under_dshs_lock(host, dsh_file, write):
    lock = write("dsh/.credentials.yaml.lock", f"{os.getpid()}\n")
    async with host("dsh-credentials") as ctx:
        assert ctx.credentials.get("A").value == "a"
        writing = asyncio.create_task(ctx.credentials.set("C", "c"))
        await asyncio.sleep(0.1)
        dsh_file.write_text("version: 1\nrefs:\n  A: a\n  B: b\n")
        lock.unlink()
        await writing
    assert dsh_file.read_text() == "version: 1\nrefs:\n  A: a\n  B: b\n  C: c\n"
    assert os.listdir(dsh_file.parent) == [".credentials.yaml"]


async def test_only_a_dead_process_loses_its_lock(host, dsh_file, write, monkeypatch):
    monkeypatch.setattr(dsh_lock, "WAIT_SECONDS", 0.1)
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    async with host("dsh-credentials") as ctx:
        write("dsh/.credentials.yaml.lock", f"{os.getpid()}\n")
        with pytest.raises(CredentialError, match="has been locked"):
            await ctx.credentials.set("B", "b")
        write("dsh/.credentials.yaml.lock", f"{ended.pid}\n")
        await ctx.credentials.set("B", "b")
    assert os.listdir(dsh_file.parent) == [".credentials.yaml"]


def test_the_advice_for_an_empty_key_deletes_it_from_the_same_home(spawn, cli, file, write, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    for path in (file, elsewhere / file.name):
        write(path, "MY_KEY: precious\n")
    _, said = spawn("credentials", "set", "MY_KEY", "--home", elsewhere).communicate("\n")
    assert cli(*shlex.split(said.split("`")[1])[1:]).code == 0
    assert "precious" in file.read_text() and "precious" not in (elsewhere / file.name).read_text()


async def test_a_key_of_the_working_directory_does_not_count_as_stored(credentials, write, home):
    write(".env", "THEIR_KEY=theirs")
    write(home / ".env", "MY_KEY=mine")
    assert credentials.get("THEIR_KEY").value == "theirs"
    assert credentials.get("THEIR_KEY", stored=True) is None
    assert credentials.get("MY_KEY", stored=True).value == "mine"
