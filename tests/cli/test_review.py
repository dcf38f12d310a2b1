"""What a review in CI runs: `diff --rev`, `diff --json`, `check --assume-env` and `check --format github`."""

import json
import os
import subprocess
import sys

import pytest

ROWS = """
- insert:
    - {id: db, name: ../../db.py, config: {url: old, login: hunter2-old}}
    - {id: api, name: ../../api.py}
"""
DB = """
from pydantic import BaseModel, SecretStr
provides = ["db"]
class Config(BaseModel):
    url: str = ""
    port: int = 1
    login: SecretStr = ""
def apply(ctx, config): ...
"""


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def project(write, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    write("pyproject.toml", '[tool.composer]\nprofile = "dev"')
    write("db.py", DB)
    write("api.py", "inject = ['db']\ndef apply(ctx): ...")
    write("profiles/dev/profile.yml", "patches: [port]")
    write("patches/port.patch.yml", "- insert: [{name: hmr}]")
    write("profiles/dev/cordis.patch.yml", ROWS)


@pytest.fixture
def committed():
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_a_revision_is_compared_and_nothing_is_touched(committed, cli, write, work, monkeypatch):
    assert cli("diff", "--rev", "HEAD").out == "no differences\n"
    write("profiles/dev/cordis.patch.yml", ROWS.replace("url: old", "url: new"))
    git("commit", "-qam", "second")
    write("profiles/dev/profile.yml", "patches: [off]")
    write("patches/off.patch.yml", "- insert: [{id: extra, name: ../api.py}]")
    (work / "patches/port.patch.yml").unlink()
    before = snapshot(work)
    monkeypatch.chdir("profiles")
    lines = [line.partition("  #")[0] for line in cli("diff", "--rev", "HEAD~1").out.splitlines()]
    assert {"+ extra", "~ db", "    config.url: old -> new", "- hmr", "starts extra"} <= set(lines)
    assert "stops hmr (it is not in the profile)" in lines
    assert snapshot(work) == before


def test_a_file_that_is_newer_than_the_revision_counts_as_empty(committed, cli, write):
    write("profiles/prod/profile.yml", "extends: dev")
    write("profiles/prod/cordis.patch.yml", "- {id: db, config: {port: 2}}")
    git("add", "profiles/prod/profile.yml")
    assert cli("diff", "prod", "--rev", "HEAD").out.endswith("starts hmr\nstarts db\nstarts api\n")


def test_a_profile_that_is_reached_through_a_link(committed, cli, write, work, tmp_path):
    (tmp_path / "link").symlink_to(work)
    write("profiles/dev/cordis.patch.yml", ROWS.replace("url: old", "url: new").replace("\n", "\r\n"))
    result = cli("diff", tmp_path / "link/profiles/dev", "--rev", "HEAD")
    assert [line.partition("  #")[0] for line in result.out.splitlines()] == [
        "~ db",
        "    config.url: old -> new",
    ]


def test_old_rows_that_todays_code_refuses_are_pointed_out(committed, cli, write):
    write("db.py", DB.replace('url: str = ""', "url: int"))
    write("profiles/dev/cordis.patch.yml", ROWS.replace("url: old", "url: 5"))
    assert "these rows of HEAD fail: db" in cli("diff", "--rev", "HEAD").err


def test_a_revision_or_repository_that_is_not_there(cli):
    assert "in no git repository" in cli("diff", "--rev", "HEAD").err
    git("init", "-q")
    assert 'has no revision "--output=x"' in cli("diff", "--rev=--output=x").err


def test_the_diff_as_json_hides_a_typed_secret(committed, cli, write):
    write("profiles/dev/cordis.patch.yml", ROWS.replace("-old", "-new") + "- {id: db, disabled: true}")
    out = cli("diff", "--rev", "HEAD", "--json").out
    diff = json.loads(out)
    assert "hunter2" not in out
    assert diff["rows"][0]["values"] == [
        {
            "path": ["config", "login"],
            "before": "???",
            "after": "???",
            "origin": "profiles/dev/cordis.patch.yml:2",
        },
        {"path": ["disabled"], "after": True, "origin": "profiles/dev/cordis.patch.yml:4"},
    ]
    assert [(row["id"], row["state"]) for row in diff["stops"]] == [("db", "disabled"), ("api", "blocked")]
    assert "hunter2-old -> hunter2-new" in cli("diff", "--rev", "HEAD", "--show-secrets").out


def test_marking_a_value_secret_hides_the_old_one_too(committed, cli, write):
    write("profiles/dev/cordis.patch.yml", ROWS.replace("url: old", "url: !secret new"))
    assert "config.url: ??? -> ???" in cli("diff", "--rev", "HEAD").out


def test_a_change_beside_a_password_is_readable(committed, cli, write):
    url = "postgresql://app:s3cr3tpw@db/shop?sslmode="
    write("profiles/dev/cordis.patch.yml", ROWS.replace("url: old", f"url: '{url}require'"))
    git("commit", "-qam", "second")
    write("profiles/dev/cordis.patch.yml", ROWS.replace("url: old", f"url: '{url}disable'"))
    out = cli("diff", "--rev", "HEAD").out
    assert "s3cr3tpw" not in out and "sslmode=require" in out and "sslmode=disable" in out


PRODUCTION = """
- id: db
  config: {url: "${oc.env:DB_HOST}", port: "${oc.env:DB_PORT}", login: "${file:/run/secrets/db}"}
- insert:
    - {id: other, name: ../api.py, config: {host: "${oc.env:DB_HOST}", again: "${db.url}"}}
"""


def test_one_missing_variable_is_reported_once(cli, write):
    write("patches/production.patch.yml", PRODUCTION)
    findings = json.loads(cli("check", "--patch", "production", "--json").out)["findings"]
    assert sorted(found["code"] for found in findings) == ["missing-file", *["missing-variable"] * 2]
    assert 'row "other" needs it too' in cli("check", "--patch", "production").err


def test_assume_env_passes_and_lists_what_it_assumed(cli, write):
    write("patches/production.patch.yml", PRODUCTION)
    code, out, err = cli("check", "--patch", "production", "--assume-env")
    assert (code, err) == (0, "")
    assert [line.partition(",")[0] for line in out.splitlines()] == [
        "assumed: the file /run/secrets/db",
        "assumed: the variable DB_HOST",
        "assumed: the variable DB_PORT",
        "no findings; 4 of 4 rows will run",
    ]
    listed = json.loads(cli("check", "--patch", "production", "--assume-env", "--json").out)["assumed"]
    assert listed[2] == {
        "kind": "variable",
        "name": "DB_PORT",
        "places": ["patches/production.patch.yml:2:44"],
    }


def test_assume_env_still_checks_the_other_values(cli):
    result = cli("check", "--assume-env", "--set", "db.url=${oc.env:DB_HOST}", "--set", "db.port=many")
    assert result.code == 1 and "db.port" in result.err


def test_annotations_for_github(cli, write, work, monkeypatch):
    write("patches/a,b.patch.yml", "- id: db\n  config: {port: 100%, login: [hunter2-list]}\n- {id: ap}")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(work))
    monkeypatch.chdir("profiles")
    code, out, err = cli("check", "--patch", "a,b", "--format", "github")
    lines = out.splitlines()
    assert (code, err, len(lines)) == (1, "", 4)
    assert lines[0].startswith("::error file=patches/a%2Cb.patch.yml,line=2,col=18,title=composer ")
    assert "100%25" in lines[0] and "%0Afix: " in lines[0] and "hunter2" not in out
    assert lines[2].startswith("::warning file=patches/a%2Cb.patch.yml,line=3,col=8,")


def test_a_diff_leaves_no_bytecode(write, work):
    write("parts/__init__.py", "class Part: ...")
    write("patches/port.patch.yml", "- insert: [{factory: 'parts:Part'}]")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run([sys.executable, "-m", "composer", "diff"], env=env, capture_output=True, text=True)
    assert "starts db" in done.stdout and not list(work.rglob("__pycache__"))


def test_a_revision_in_the_place_of_a_profile(cli):
    assert "write --rev HEAD;" in cli("diff", "HEAD").err
    assert 'did you mean "dev"' in cli("diff", "dve").err


@pytest.mark.parametrize("command", ["check", "graph", "dev"])
def test_a_broken_expression_that_several_rows_read_is_reported_once(cli, command):
    reads = ("--set", "db.url=${nope:x}", "--set", "api.url=${db.url}")
    err = cli(command, *reads, "--strict").err
    assert err.count('unknown resolver "nope"') == 1 and 'row "api" needs it too' in err


def test_a_row_that_moves_into_a_group(committed, cli, write):
    write("patches/port.patch.yml", "- insert: [{id: tools, group: true, config: [{name: hmr}]}]")
    assert "~ hmr\n    parent: (not set) -> tools" in cli("diff", "--rev", "HEAD").out


def test_a_file_that_the_clone_lacks_is_named(committed, cli, write, work):
    blob = git("rev-parse", "HEAD:patches/port.patch.yml").strip()
    (work / ".git/objects" / blob[:2] / blob[2:]).unlink()
    write("patches/port.patch.yml", "[]")
    refused = cli("diff", "--rev", "HEAD")
    assert refused.code == 1 and "git cannot read patches/port.patch.yml at HEAD" in refused.err
