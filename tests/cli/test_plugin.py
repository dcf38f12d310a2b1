import json
import os
import subprocess
import sys

import pydantic
import pytest

from composer import compose
from composer.editing.bundles.targets import Named, read_target
from composer.shipped import SHIPPED
from tests.editing.wheels import install_offline, wheel


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    return install_offline(monkeypatch, tmp_path / "index")


@pytest.fixture
def plugin(cli, home, write):
    """Run `composer plugin` on a profile with nothing in it."""
    write(home / "profiles/mine/profile.yml", "# Mine.\n")
    return lambda *words: cli("plugin", *words, "--profile", "mine")


@pytest.fixture
def state(home):
    """Every file of the profiles and their packages."""
    return lambda: {
        path: path.read_bytes() for path in home.glob("p*/**/*") if path.is_file() and path.suffix != ".pyc"
    }


def installed():
    return sorted(
        path.name[:-10] for root in compose("mine").profile.packages for path in root.glob("*.dist-info")
    )


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def test_a_new_bundle_passes_its_own_test(cli, work):
    assert cli("plugin", "new", "my-tools").code == 0
    run(sys.executable, "-m", "pytest", cwd=work / "my-tools")
    assert "is in the way" in cli("plugin", "new", "my-tools").err
    assert "cannot name a bundle" in cli("plugin", "new", "My Tools").err


@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_a_new_bundle_installs_runs_and_goes(source, cli, spawn, work, home, state):
    cli("plugin", "new", "my-tools")
    target = folder = work / "my-tools"
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=folder)
        (target,) = folder.glob("dist/*.whl")
    elif source == "git":
        for words in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m first"):
            run("git", *words.split(), cwd=folder)
        target = f"git+{folder.as_uri()}"
    code, out, err = cli("plugin", "--profile", "fresh", "add", target)
    assert (code, err) == (0, "") and "starts my-tools" in out
    assert (
        spawn("call", "my_tools_greet", "name=Ada", "--profile", "fresh").communicate()[0] == "Hello, Ada!\n"
    )
    before = state()
    assert cli("plugin", "--profile", "fresh", "add", target).out == "nothing to change\n"
    assert state() == before
    assert "stops my-tools" in cli("plugin", "--profile", "fresh", "remove", target).out
    assert (home / "profiles/fresh/profile.yml").read_text() == "extends: base\n"


def test_a_shipped_bundle_is_left_out_and_comes_back_under_its_published_name(cli, home):
    assert "stops show-image" in cli("plugin", "remove", "dsh-show-image").out
    assert "show-image" not in compose().by_id
    assert "starts show-image" in cli("plugin", "--profile", "web", "add", "@aetheri-ai/dsh-show-image").out
    assert (home / "profiles/web/profile.yml").read_text() == ""
    assert not (home / "packages").exists()


@pytest.mark.parametrize(("name", "published"), SHIPPED.published_as.items())
def test_published_spellings_download_nothing(name, published):
    url = published.replace("github:", "https://github.com/") + ".git" * published.startswith("github:")
    for text in (published, f"dsh-{name}", f"dsh-{name}@1.2.0", f"{published}#main", url):
        assert read_target(text) == Named(name)


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("github:me/kit#v2", "git+https://github.com/me/kit@v2"),
        ("git@example.com:me/kit.git", "git+ssh://git@example.com/me/kit.git"),
        ("https://example.com/me/kit#subdirectory=a", "git+https://example.com/me/kit#subdirectory=a"),
        ("https://example.com/kit-1-py3-none-any.whl", "https://example.com/kit-1-py3-none-any.whl"),
        ("kit @ git+https://example.com/kit", "kit @ git+https://example.com/kit"),
        ("kit[all]>=1", "kit[all]>=1"),
    ],
)
def test_what_uv_is_asked_for(text, spec):
    assert read_target(text).spec == spec


def test_packages_share_dependencies_and_get_no_copy_of_composers_own(plugin, index):
    wheel(index, "shared", bundle=False)
    wheel(index, "private", bundle=False)
    wheel(index, "pydantic", "99.0", bundle=False)
    wheel(index, "dsh-composer", "99.0", bundle=False)
    first = wheel(index.parent / "gone", "one", needs=["shared", "pydantic>=2", "dsh-composer>=0.1"])
    wheel(index, "two", needs=["shared", "private"], code="import private, shared\ndef apply(ctx): pass")
    assert plugin("add", first).code == 0
    first.unlink()
    assert plugin("add", "two").code == 0
    assert installed() == ["one-1.0", "private-1.0", "shared-1.0", "two-1.0"]
    listed = {item["name"]: item for item in json.loads(plugin("list", "--json").out) if item["used"]}
    assert listed["two"] == {
        "name": "two",
        "kind": "package",
        "used": True,
        "source": "two 1.0",
        "rows": ["two"],
    }
    assert "replaces one" in plugin("add", wheel(index, "one", "2.0", needs=["shared"])).out
    assert plugin("remove", "two").code == 0
    assert installed() == ["one-2.0", "shared-1.0"]


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"needs": ["absent"]}, "absent"),
        ({"needs": ["pydantic>=99"]}, f"pydantic=={pydantic.VERSION}"),
        ({"needs": ["dsh-composer>=99"]}, "needs dsh-composer>=99, and this is"),
        ({"bundle": False}, "holds no bundle"),
        ({"code": "raise RuntimeError('no')"}, "RuntimeError: no"),
        ({"code": "import os; os._exit(3)"}, "ended Python with code 3"),
        ({"code": "inject = ['nothing']\ndef apply(ctx): pass"}, 'no row provides "nothing"'),
    ],
)
def test_a_failed_add_leaves_everything_as_it_was(flaw, message, plugin, index, state):
    wheel(index, "pydantic", "99.0", bundle=False)
    plugin("add", wheel(index, "good"))
    before = state()
    code, _, err = plugin("add", wheel(index, "fine"), wheel(index, "flawed", **flaw))
    assert code == 1 and message in err
    assert state() == before
    assert "flawed" not in sys.modules


def test_a_failed_add_makes_no_profile(cli, home):
    assert 'did you mean "show-image"' in cli("plugin", "add", "show-imag", "--profile", "fresh").err
    assert not (home / "profiles").exists() and not os.listdir(home / "packages")


def test_a_value_to_fill_in_is_accepted_with_its_command(plugin, index):
    code, _, err = plugin("add", wheel(index, "asks", config="{city: '???'}"))
    assert code == 0 and "composer set asks.city=VALUE --profile mine" in err


def test_a_row_that_outlives_its_package_is_named_and_fails_alone(plugin, index, home, write):
    plugin("add", wheel(index, "leaving"), wheel(index, "staying"))
    write(home / "profiles/mine/cordis.patch.yml", "- insert: [{id: by-hand, name: leaving}]\n")
    code, out, err = plugin("remove", "leaving")
    assert code == 0 and 'row "by-hand" cannot load' in err and "staying" not in out
    assert installed() == ["staying-1.0"]


def test_old_installs_go_after_a_week(plugin, index, home):
    plugin("add", wheel(index, "one"))
    (old,) = (home / "packages").iterdir()
    plugin("add", wheel(index, "two"))
    os.utime(old / "unused", (0, 0))
    plugin("add", "base")
    assert list((home / "packages").iterdir()) == compose("mine").profile.packages


def test_an_old_install_stays_while_a_copied_profile_names_it(plugin, index, home, write):
    plugin("add", wheel(index, "one"))
    (old,) = (home / "packages").iterdir()
    write(home / "profiles/copy/profile.yml", (home / "profiles/mine/profile.yml").read_text())
    plugin("add", wheel(index, "two"))
    os.utime(old / "unused", (0, 0))
    plugin("add", "base")
    assert old.is_dir()


def test_a_project_with_a_src_folder_is_used_in_place(plugin, write, home):
    write("kit/pyproject.toml", "")
    write("kit/src/my_kit/plugin.py", "def apply(ctx): pass")
    write("kit/src/my_kit/cordis.patch.yml", "- insert: [{id: kit, name: my_kit.plugin}]")
    assert "starts kit" in plugin("add", "./kit").out
    assert plugin("remove", "./kit").code == 0
    assert (home / "profiles/mine/profile.yml").read_text() == "# Mine.\n"


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("./js", "is a JavaScript bundle"),
        ("@scope/dsh-thing", "is a JavaScript bundle"),
        ("dsh-thing@1.0", "runs no JavaScript"),
        ("./absent", "does not exist"),
        (".", "holds no cordis.patch.yml"),
        ("js", "also a folder here"),
        ("dsh-composer", "composer's own installation"),
        ("a b", "names no bundle"),
    ],
)
def test_refusals_say_why(target, message, plugin, write):
    write("js/package.json", '{"dsh": {"bundle": {"patch": "cordis.patch.yml"}}}')
    write("js/cordis.patch.yml", "- insert: [{id: js, name: dsh-thing}]")
    code, _, err = plugin("add", target)
    assert code == 1 and message in err


def test_a_javascript_repository_is_refused(plugin, write):
    folder = write("js/package.json", "{}").parent
    for words in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m first"):
        run("git", *words.split(), cwd=folder)
    assert "JavaScript bundle runs only in dsh" in plugin("add", f"git+{folder.as_uri()}").err


def test_only_a_package_needs_the_extra(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "uv", None)
    write("kit/cordis.patch.yml", "- insert: [{id: mine, name: ./mine.py}]")
    write("kit/mine.py", "def apply(ctx): ...")
    assert cli("plugin", "add", "./kit", "hmr", "--profile", "mine").code == 0
    code, _, err = cli("plugin", "add", write("kit-1.0-py3-none-any.whl", ""), "--profile", "mine")
    assert code == 1 and 'the extra "packages"' in err and "pip install" in err and "uv>=" in err


def test_a_folder_profile_keeps_its_packages_beside_it(cli, write, work, tmp_path):
    cli("plugin", "new", "my-tools")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=work / "my-tools")
    (built,) = work.glob("my-tools/dist/*.whl")
    profile = write("app/profile.yml", "extends: base\n")
    assert cli("plugin", "add", built, "--profile", "./app").code == 0
    assert "packages: [./.packages/app-" in profile.read_text()
    assert (work / "app/.packages/.gitignore").read_text() == "*\n"
    # A clone has the profile without the packages, and adds them again.
    clone = write(tmp_path / "clone/profile.yml", profile.read_text())
    assert cli("plugin", "add", built, "--profile", clone.parent).code == 0
    assert clone.read_text().count(".packages") == 1
    assert compose(clone.parent).row("my-tools")
