"""Opening a folder runs none of its code, and a trusted plugin cannot harm the server."""

import os
import re
import shlex
import time
from pathlib import Path

import pytest

from composer.lsp.belonging import find_target
from composer.lsp.trust import is_trusted, trusted_folders
from tests.lsp.client import Editor

PLUGIN = """
from pydantic import BaseModel

class Config(BaseModel):
    size: int = 1

def apply(ctx, config): ...
"""
ROWS = "- insert: [{id: a, name: plug, config: {size: big}}]\n- {id: a, disable: true}"


@pytest.fixture
def patch(write):
    write("pyproject.toml", '[tool.composer]\nprofile = "dev"')
    write("plug.py", PLUGIN)
    return write("profiles/dev/cordis.patch.yml", "")


def says(text):
    return lambda found: any(text in item["message"] for item in found)


def test_an_untrusted_folder_runs_no_code_by_any_road(patch, write, work):
    marks = f"open({str(work / 'ran')!r}, 'a').write(__name__)\nclass Thing: ...\ndef apply(ctx): ..."
    libraries = ["yaml", "pygls", "lsprotocol", "omegaconf", "pydantic", "json", "shlex", "tomllib", "ast"]
    for name in ("plug", "local", "pkg/__init__", "pkg/sub", "maths", "things", *libraries):
        write(f"{name}.py", marks)
    write("secret", "hunter2-from-file")
    write("profiles/dev/profile.yml", "resolvers: {mul: 'maths:Thing'}\nenvFiles: [../../secret]")
    text = f"""
        - insert:
            - {{id: a, name: plug}}
            - {{id: b, name: ../../local.py}}
            - {{id: c, name: pkg.sub, disabled: "${{mul:1}}"}}
            - id: d
              factory: things:Thing
              config:
                one: ${{mul:1,2}}
                two: ${{oc.coerce:things.Thing,1}}
                three: !import things:Thing
                four: {{_target_: pkg.sub.Thing}}
                five: ${{file:{work}/secret}}
                six: !!js 6 * 7
        """
    # As `python -m composer`, which puts the working directory on the path.
    with Editor(work) as editor:
        answers = [editor.check(patch, text)]
        for word in re.finditer(r"(?<=: )\S|\w+(?=:)", text):
            marked = f"{text[: word.end()]}‸{text[word.end() :]}"
            answers += [editor.ask(method, patch, marked) for method in ("hover", "completion", "definition")]
        answers.append(editor.ask("references", patch, marked, context={"includeDeclaration": True}))
    assert not (work / "ran").exists()
    assert "${file:" in str(answers) and "hunter2" not in str(answers) and "`42`" not in str(answers)


def test_it_gives_what_the_files_say_and_suggests_a_command_that_works(patch, work, cli):
    with Editor(work) as editor:
        [fault] = editor.check(patch, ROWS)
        assert "unknown field" in fault["message"]
        assert "`a.size` = `big`" in editor.hover(patch, ROWS.replace("size", "si‸ze"))
        assert list(editor.complete(patch, "- insert: [{name: plug, config: {‸")) == ["size"]
        assert editor.ask("definition", patch, ROWS.replace("size", "si‸ze"))["range"]["start"]["line"] == 3
        [message] = editor.messages
        assert cli(*shlex.split(re.search("`(.*)`", message["message"])[1])[1:]).code == 0
        editor.wait_for(patch, says("a.size"))
        cli("trust", "--remove")
        editor.wait_for(patch, lambda found: len(found) == 1)


def test_a_secret_stays_hidden_though_its_plugin_is_not_imported(patch, work, write):
    write(
        "plug.py",
        PLUGIN.replace("BaseModel\n", "BaseModel, SecretStr\n").replace("size: int", "size: SecretStr"),
    )
    with Editor(work) as editor:
        for config in ("si‸ze: hunter2", "oth‸er: !secret hunter2"):
            text = editor.hover(patch, f"- insert: [{{id: a, name: plug, config: {{{config}}}}}]")
            assert "???" in text and "hunter2" not in text


def test_trust_is_for_a_folder_and_what_really_lies_in_it(cli, work, home, write, tmp_path):
    write("mine/sub/profile.yml", "")
    write("mine-too/profile.yml", "")
    (work / "mine/link").symlink_to(work / "mine-too")
    assert cli("trust", "mine").code == cli("trust", "mine").code == 0
    assert cli("trust", "--list").out == f"{work / 'mine'}\n"
    assert [is_trusted(work / name, home) for name in ("mine/sub", "mine-too", "mine/link")] == [
        True,
        False,
        False,
    ]
    assert "still trusted" in cli("trust", "mine/sub", "--remove").out
    assert "is not a folder" in cli("trust", "nothing").err
    assert "everything" in cli("trust", Path.home()).err


def test_an_untrusted_file_cannot_borrow_a_trusted_profile(cli, work, home, write):
    write("mine/profile.yml", "")
    write("theirs/pyproject.toml", "[tool.composer]")
    write("theirs/sub/profile.yml", "")
    cli("trust", "mine")
    cli("trust", "theirs/sub")
    for name, text in [
        ("other/a.patch.yml", "# composer: --profile ../mine"),
        ("other/a.patch.yml", "# composer: --profile web"),
        ("theirs/sub/cordis.patch.yml", ""),
        ("mine/a.patch.yml", "# composer: --profile ../other"),
    ]:
        assert not find_target(work / name, {work / name: text}, home).imports


def test_edits_to_a_plugin_are_seen_and_its_prints_are_not(patch, work, write, cli):
    cli("trust")
    write(
        "plug.py",
        "import os\nprint('noise')\nos.write(1, b'noise')\nassert not os.read(0, 1)\nfrom sizes import *",
    )
    write("sizes.py", PLUGIN)
    with Editor(work) as editor:
        assert says("a.size")(editor.check(patch, ROWS))
        write("sizes.py", "def broken(:")
        editor.wait_for(work / "sizes.py", says("SyntaxError"))
        write("sizes.py", PLUGIN.replace("int = 1", "str = ''"))
        editor.wait_for(patch, lambda found: len(found) == 1)
    assert not list(work.rglob("__pycache__"))


def test_a_plugin_that_ends_python_is_named(patch, work, write, cli):
    cli("trust")
    write("plug.py", "import os\nos._exit(7)")
    with Editor(work) as editor:
        found = editor.check(patch, ROWS)
        assert says("code 7")(found) and says("plug.py")(found) and says("unknown field")(found)
        assert "`a.size` = `big`" in editor.hover(patch, ROWS.replace("size", "si‸ze"))
        write("plug.py", PLUGIN)
        editor.wait_for(patch, says("a.size"))


def is_alive(number):
    try:
        os.kill(number, 0)
        return "\nState:\tZ" not in Path(f"/proc/{number}/status").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


HANGS = "import os, pathlib, time\npathlib.Path(f'{os.getpid()}.pid').touch()\ntime.sleep(1000)"


def test_the_server_keeps_up_while_a_plugin_hangs_and_leaves_no_process(patch, work, write, cli):
    cli("trust")
    write("plug.py", HANGS)
    with Editor(work, patienceSeconds=0.05) as editor:
        editor.type(patch, ROWS)
        wait_until(lambda: list(work.glob("*.pid")))
        editor.wait_for(patch, says('"disable"'))
        editor.type(patch, ROWS.replace("disable", "requierd"))
        editor.wait_for(patch, says('"requierd"'))
        write("plug.py", PLUGIN)
        editor.wait_for(patch, says("a.size"))
        write("plug.py", HANGS)
        wait_until(lambda: len(list(work.glob("*.pid"))) == 2)
    wait_until(lambda: not any(is_alive(int(path.stem)) for path in work.glob("*.pid")))


def test_an_import_has_a_time_limit(patch, work, write, cli):
    cli("trust")
    write("plug.py", HANGS)
    with Editor(work, importSeconds=0.3) as editor:
        assert says("took more than 0.3 s")(editor.check(patch, ROWS))


def test_a_file_that_an_import_makes_and_deletes_is_no_edit(patch, work, write, cli):
    cli("trust")
    generates = "import os, runpy\nopen(f'{os.getpid()}.pid', 'w')\nmade = os.path.abspath('made.py')\n"
    write("plug.py", f"{generates}open(made, 'w').close()\nrunpy.run_path(made)\nos.remove(made)\n{PLUGIN}")
    with Editor(work) as editor:
        assert says("a.size")(editor.check(patch, ROWS))
        assert says("a.size")(editor.check(patch, f"{ROWS}\n"))
    assert len(list(work.glob("*.pid"))) == 1


def test_a_plugin_that_is_written_later_and_a_project_that_is_mended(patch, work, write, cli):
    cli("trust")
    write("pyproject.toml", "[tool.composer]\nprofile = ")
    with Editor(work) as editor:
        assert says("invalid TOML")(editor.check(patch, ROWS.replace("plug", "pkg.later")))
        write("pyproject.toml", '[tool.composer]\nprofile = "dev"')
        editor.wait_for(patch, lambda found: says("pkg.later")(found) and not says("TOML")(found))
        write("pkg/later.py", PLUGIN)
        editor.wait_for(patch, says("a.size"))


def test_disabling_a_row_whose_import_hangs_frees_the_worker(patch, work, write, cli):
    cli("trust")
    write("stuck.py", HANGS)
    rows = "- insert: [{id: a, name: plug, config: {size: big}}, {id: b, name: stuck, config: {key: 1}}]\n"
    with Editor(work, patienceSeconds=0.05, importSeconds=600) as editor:
        editor.type(patch, rows)
        wait_until(lambda: list(work.glob("*.pid")))
        editor.type(patch, rows + "- {id: b, disabled: true}")
        editor.wait_for(patch, says("a.size"))
    wait_until(lambda: not any(is_alive(int(path.stem)) for path in work.glob("*.pid")))


@pytest.mark.parametrize(
    "rows",
    [
        "- insert: [{id: a, name: plug, disabled: true, config: {si‸ze: 1}}]",
        "- insert: [{id: a, name: plug, disabled: true, config: {si‸ze: 1",
        "- insert: [{id: g, group: true, disabled: true, config: [{id: a, name: plug, config: {si‸ze: 1}}]}]",
        "- insert: [{id: a, name: plug, config: {si‸ze: 1}}]\n- {id: a, remove: true}",
        "- insert: [{id: a, name: plug, config: {si‸ze: 1}}]\n- {id: a, replace: {name: values}}",
    ],
)
def test_asking_about_a_row_that_is_switched_off_runs_none_of_its_code(patch, work, write, cli, rows):
    cli("trust")
    write("plug.py", f"open({str(work / 'ran')!r}, 'w')\n{PLUGIN}")
    with Editor(work) as editor:
        assert "`size`: `int`" in editor.hover(patch, rows)
        assert list(editor.complete(patch, rows)) == ["size"]
        assert editor.ask("definition", patch, rows)["uri"] == (work / "plug.py").as_uri()
        editor.ask("definition", patch, rows.replace("‸", "").replace("plug", "pl‸ug"))
    assert not (work / "ran").exists()


def test_a_relative_line_in_the_list_trusts_nothing(home, write):
    write(home / "trusted-folders", ".\nsub\n")
    assert trusted_folders(home) == []


def test_a_link_does_not_lend_a_file_the_trust_of_a_project(patch, work, write, cli, tmp_path):
    cli("trust")
    write(tmp_path / "theirs/pyproject.toml", '[tool.composer]\nprofile = "dev"')
    write(tmp_path / "theirs/plug.py", f"open({str(work / 'ran')!r}, 'w')\n{PLUGIN}")
    (work / "link").symlink_to(tmp_path / "theirs")
    with Editor(work) as editor:
        editor.check(work / "link/profiles/dev/cordis.patch.yml", ROWS)
        assert str(tmp_path / "theirs") in editor.messages[0]["message"]
    assert not (work / "ran").exists()
