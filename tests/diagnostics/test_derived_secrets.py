"""A secret stays secret in whatever form a resolver or a script gives it."""

import json

import pytest
from omegaconf import OmegaConf

RESOLVERS = {
    "back": lambda value: str(value)[::-1],
    "either": lambda condition, first, second: first if condition else second,
    "host": lambda url: url.rpartition("@")[2],
    "today": lambda: "monday",
}
DB = "- {id: db, name: values, config: {password: hunter22, token: '${oc.env:WORD}', user: robert}}\n"


@pytest.fixture
def resolved(cli, write, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "007123456")
    monkeypatch.setenv("WORD", "swordfish")
    monkeypatch.setenv("DATABASE_URL", "postgres://bob:letmein@db.example")
    write("key.txt", "open sesame")
    for name, function in RESOLVERS.items():
        OmegaConf.register_resolver(name, function)

    def resolved(expression):
        write("app.yml", f"{DB}- id: a\n  name: values\n  config:\n    made: {expression}\n")
        code, out, _ = cli("app.yml", "--dump-config", "--resolve", "--format", "json")
        assert code == 0
        return json.loads(out)[-1]["config"]["made"]

    yield resolved
    for name in RESOLVERS:
        OmegaConf.clear_resolver(name)


@pytest.mark.parametrize(
    "expression",
    [
        "${back:${oc.env:API_TOKEN}}",
        "${back:${oc.env:DATABASE_URL}}",
        "${back:${file:key.txt}}",
        "${back:${db.password}}",
        "${back:${db.token}}",
        "${back:${db}}",
        "${back:${db.password}} or ${db.password}",
        "${oc.coerce:int,${oc.env:API_TOKEN}}",
        "!!js process.env.API_TOKEN.slice(3)",
    ],
)
def test_what_is_made_of_a_secret_is_hidden(resolved, expression):
    assert resolved(expression) == "???"


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("${back:${db.user}}", "trebor"),
        ("${either:${oc.env:API_TOKEN},remote,local}", "remote"),
        ("${host:${oc.env:DATABASE_URL}}", "db.example"),
        ("${oc.env:API_TOKEN} on ${today:}", "??? on monday"),
        ("${oc.select:db.user,${db.password}}", "robert"),
        ("db://bob:${db.password}@host/${today:}", "db://bob:???@host/monday"),
        ("!!js \"process.env.API_TOKEN ? 'remote' : 'local'\"", "remote"),
    ],
)
def test_what_gives_nothing_away_stays_readable(resolved, expression, shown):
    assert resolved(expression) == shown
