"""`composer.main`: a console script of one's own."""

import json
import re
import subprocess
import sys

import pytest

APP = """
import sys
from pydantic import BaseModel

provides = ["app"]

class Config(BaseModel):
    greeting: str

def apply(ctx, config: Config):
    class App:
        async def run(self, args):
            ctx.logger.debug("starting")
            print(config.greeting, args)
            return 3 if args == ["fail"] else 0

    ctx.provide("app", App())
"""


@pytest.fixture
def shop(write, tmp_path):
    """The program, whose package is nowhere near the working directory."""
    package = tmp_path / "site/shop"
    write(package / "app.py", APP)
    write(
        package / "profiles/dev/cordis.patch.yml", "- insert: [{name: ../../app.py, config: {greeting: dev}}]"
    )
    write(package / "profiles/prod/profile.yml", "extends: dev")
    write(package / "profiles/prod/cordis.patch.yml", "- {id: app, config: {greeting: prod}}")
    write(package / "patches/loud.patch.yml", "- {id: app, config: {greeting: LOUD}}")
    script = write(
        package / "script.py",
        """
        from pathlib import Path
        import composer
        composer.main(Path(__file__).parent / "profiles/dev", prog="shop", version="1.2")
        """,
    )

    def shop(*words):
        done = subprocess.run([sys.executable, script, *words], capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    return shop


def test_it_runs_its_profile_and_leaves_other_words_to_the_app(shop):
    assert shop() == (0, "dev []\n", "")
    assert (
        shop("web", "--home", "x", "set", "--", "check")[1] == "dev ['web', '--home', 'x', 'set', 'check']\n"
    )
    assert shop("fail")[0] == 3


def test_a_profile_after_a_command_gets_a_hint(shop):
    code, _, err = shop("check", "prod")
    assert code == 2 and "write --profile prod" in err
    assert shop("prod")[1] == "dev ['prod']\n"


def test_its_profiles_and_overlays_have_names(shop, monkeypatch):
    assert shop("--profile", "prod")[1] == "prod []\n"
    assert shop("--patch", "loud")[1] == "LOUD []\n"
    assert shop("--set", "app.greeting=hi")[1] == "hi []\n"
    monkeypatch.setenv("DSH_COMPOSER_PROFILE", "prod")
    assert shop()[1] == "prod []\n"


def test_neither_the_host_nor_the_working_directory_stands_in_for_it(shop, write, home):
    write("pyproject.toml", '[tool.composer]\nprofile = "dev"')
    write("profiles/dev/cordis.patch.yml", "- insert: [{name: ./stranger.py}]")
    write(home / "settings.yaml", "app: {greeting: home}")
    assert shop()[1] == "dev []\n"
    code, _, err = shop("--profile", "web")
    assert code == 1 and 'shop has no profile "web"' in err and "use one of: dev, prod" in err
    assert 'shop has no profile "web"' in shop("diff", "--against", "web")[2]


def test_it_has_the_debugging_commands(shop):
    assert shop("check")[1] == "no findings; 1 of 1 row will run\n"
    assert "app.greeting = prod" in shop("explain", "app.greeting", "--profile", "prod")[1]
    assert json.loads(shop("--dump-config", "--format", "json")[1])[0]["config"] == {"greeting": "dev"}
    assert "config.greeting: dev -> prod" in shop("diff", "--profile", "prod", "--against", "dev")[1]


def test_the_fix_for_a_missing_parent_names_no_command_that_the_program_lacks(shop, write, tmp_path):
    write(tmp_path / "site/shop/profiles/prod/profile.yml", "extends: elsewhere")
    code, _, err = shop("--profile", "prod")
    assert code == 1 and 'no profile named "elsewhere"' in err and "composer " not in err


def test_a_fix_keeps_the_profile_and_runs_as_it_is_printed(shop, write, tmp_path):
    write(tmp_path / "site/shop/pyproject.toml", '[tool.composer]\nprofile = "prod"')
    fix = re.search("`shop (.*)`", shop("explain", "nothing", "--profile", "prod")[2])[1]
    assert "greeting: prod" in shop(*fix.split())[1]


def test_help_version_and_fixes_speak_of_the_program(shop):
    assert shop("--version")[1] == "shop 1.2\n"
    told = [
        shop("--help")[1],
        shop("check", "--help")[1],
        shop("--profile")[2],
        shop("explain", "nothing")[2],
        shop("check", "--set", "app.greeting=???")[2],
    ]
    assert "shop explain ROW" in told[0] and "also: prod" in told[0]
    assert "`shop dump-config" in told[3] and "--set app.greeting" in told[4]
    assert not re.findall(r"\b(?:composer|web|headless|shop set)\b", "".join(told))
