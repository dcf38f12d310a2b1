"""Which profile a command line means, and the hints for those that mean nothing."""

import json

import pytest

from composer.cli.invocation import Invocation

APP = """
provides = ["app"]

def apply(ctx, config):
    class App:
        async def run(self, args):
            print(config["word"], args)

    ctx.provide("app", App())
"""


@pytest.fixture
def project(write):
    write("pyproject.toml", '[tool.composer]\nprofile = "dev"')
    write("app.py", APP)
    for name in ("dev", "prod", "web"):
        rows = f"- insert: [{{name: ../../app.py, config: {{word: {name}}}}}]"
        write(f"profiles/{name}/cordis.patch.yml", rows)


def word(result):
    return json.loads(result.out)[0].get("config", {}).get("word")


def test_the_option_beats_the_variable_which_beats_the_project(project, cli, monkeypatch, work):
    dump = ("--dump-config", "--format", "json")
    monkeypatch.chdir(work / "profiles")
    assert word(cli(*dump)) == "dev"
    monkeypatch.setenv("DSH_COMPOSER_PROFILE", "prod")
    assert word(cli(*dump)) == "prod"
    assert word(cli(*dump, "--profile", "dev")) == "dev"


def test_a_project_does_not_capture_the_shipped_profiles(project, cli):
    assert "app.py" not in cli("web", "--dump-config").out
    assert "app.py" not in cli("--dump-config", "--profile", "web").out


def test_a_command_can_ignore_the_project(project, write):
    write("pyproject.toml", "[tool.composer]\nprofile = ")
    invocation = Invocation(["setup"])
    invocation.ignore_project()
    assert (invocation.selection.profile, invocation.selection.project) == ("web", None)


def test_options_alone_run_the_projects_profile_and_no_words_run_nothing(project, cli):
    assert cli("--set", "app.word=set").out == "set []\n"
    assert cli("--", "serve").out == "dev ['serve']\n"
    assert "here it is dev" in cli().out


def test_a_broken_project_leaves_the_help(write, cli):
    write("pyproject.toml", "[tool.composer]\nprofile = ")
    assert cli("--help").code == 0
    assert "invalid TOML" in cli("check").err


def test_help_for_one_command(cli):
    assert "--assume-env" in cli("help", "check").out


def test_a_log_level_in_any_case():
    assert Invocation(["--log-level", "Debug"]).log_level == "DEBUG"
    assert Invocation([]).log_level is None


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("web --profile base", '"web" and --profile base each name a profile'),
        ("check --profile base web", "`composer check base` or `composer check web`"),
        ("explain headless fs.roots", "run `composer explain fs.roots --profile headless`"),
        ("explain fs.roots headless", "run `composer explain fs.roots --profile headless`"),
        ("explain app.yml db.url", "run `composer explain db.url --profile app.yml`"),
        ("diff web headless", "run `composer diff headless --against web`"),
        ("check web prod.yml", "write --patch prod.yml"),
        ("explain fs roots", "run `composer explain fs.roots"),
        ("base --dump-config=json", "--dump-config takes no value"),
        ("check --profil web", "did you mean --profile?"),
        ("check --asume-env", "did you mean --assume-env?"),
        ("check web fs.maxBytes=3", "write --set before fs.maxBytes="),
        ("fs.workspace=/srv", "write --set before it"),
        ("check --dump-config", "two commands"),
        ("--dump-config --json", "did you mean --format json?"),
        ("check --strict=1", "--strict takes no value"),
        ("dump", 'did you mean "dump-config"'),
        ("version", 'did you mean "--version"'),
        ("help chek", 'did you mean "check"'),
        ("--log-level warn", 'did you mean "warning"'),
    ],
)
def test_a_slip_gets_its_own_hint(cli, line, hint):
    code, _, err = cli(*line.split())
    assert code == 2 and hint in err


def test_a_profile_that_is_not_there_is_one_fault(cli):
    assert "no such command" in cli("run").err
    assert cli("check", "nothing").out.startswith("1 error, 0 warnings")


def test_a_word_after_the_option_is_still_the_apps(project, cli):
    assert cli("--profile", "dev", "prod").out == "dev ['prod']\n"
    assert cli("dev", "--profile", "dev").out == "dev []\n"
