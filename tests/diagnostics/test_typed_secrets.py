"""Secrets that no name or shape gives away: a field's type, a tag, or where an expression got its text."""

import os
import pickle
from importlib import import_module
from typing import get_args

import pytest
from pydantic import BaseModel, SecretBytes, SecretStr

from composer.config import Composition, Selection
from composer.diagnostics import is_secret_path, render
from composer.shipped import SHIPPED

LEAVES_A_TRACE = "open('code-ran', 'w').close()\n"
MODELS = """
import typing as t
import pydantic
from pydantic import AliasChoices, BaseModel, Field, RootModel, SecretStr as Hush

Maybe = t.Annotated[t.Optional[Hush], Field(description="x")]

class Stronger(Hush): ...
class Many(RootModel[dict[str, Hush]]): ...

class Account(BaseModel):
    user: str
    word: "pydantic.SecretStr | None"
    fallback: t.Optional["Account"]

class Base(BaseModel):
    inherited: Maybe
    renamed: Hush = Field(validation_alias=AliasChoices("one", "other"))
"""
PLUGIN = """
from pydantic import Secret, SecretStr
from . import models
from .models import *

class Config(models.Base):
    class Inner(BaseModel):
        code: Stronger

    db_login: SecretStr
    number: Secret[int]
    accounts: list[Account]
    by_name: dict[str, models.Account]
    spares: dict[str, list[SecretStr]]
    inner: Inner
    many: Many
    city: str
"""
CONFIG = """{dbLogin: hush, db_login: hush, inherited: hush, other: hush, number: 987654, inner: {code: hush},
    accounts: [{user: seen1, word: hush, fallback: {fallback: {word: hush}}}], byName: {a: {user: seen2, word: hush}},
    spares: {a: [hush]}, many: {a: hush}, city: seen3}"""


@pytest.fixture
def kit(write):
    write("kit/models.py", LEAVES_A_TRACE + MODELS)
    write("kit/plugin.py", LEAVES_A_TRACE + PLUGIN)
    write("rows.yml", "[]")
    write("p.yml", f"- insert: [{{id: a, name: ./kit/plugin.py, disabled: true, config: {CONFIG}}}]")


@pytest.mark.parametrize(
    "command",
    ["--dump-config", "--dump-config --format json", "--dump-config --resolve", "diff", "explain a"],
)
def test_a_typed_field_is_hidden_though_no_plugin_code_runs(cli, kit, command):
    code, out, err = cli(
        *command.split(), "--profile", "rows.yml", "--patch", "p.yml", "--set", "a.dbLogin=hush2"
    )
    assert (code, err) == (0, "") and not os.path.exists("code-ran")
    assert "hush" not in out and "987654" not in out
    assert all(seen in out for seen in ("seen1", "seen2", "seen3"))


def test_a_plugin_in_a_package_is_read_without_its_parents(cli, write, work, monkeypatch):
    write("lib/shopkit/__init__.py", LEAVES_A_TRACE + "from shopkit.db import Pool as Pool")
    write(
        "lib/shopkit/db.py",
        "from pydantic import SecretStr\nclass Pool:\n  class Config:\n    login: SecretStr",
    )
    monkeypatch.syspath_prepend(work / "lib")
    write("rows.yml", "- {name: 'shopkit:Pool', config: {login: hush}}")
    assert "login: ??? # hidden" in cli("--dump-config", "--profile", "rows.yml").out
    assert not os.path.exists("code-ran")


@pytest.mark.parametrize("rest", ["city: [}}]", "city: 1}, colour: red}]"], ids=["no parse", "a bad field"])
def test_a_quoted_line_hides_a_typed_field(kit, write, rest):
    write("p.yml", f"- insert: [{{name: ./kit/plugin.py, config: {{dbLogin: hush, {rest}")
    found, *_ = Composition(Selection("rows.yml", ("p.yml",))).diagnostics
    for diagnostic in (found, pickle.loads(pickle.dumps(found._replace(cause=None)))):
        assert "dbLogin: ???, city" in render(diagnostic)


def test_shipped_plugins_name_their_secret_fields_so_that_their_source_need_not_be_read():
    def check(annotation, path):
        if annotation in (SecretStr, SecretBytes):
            assert is_secret_path(path), path
        elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
            for name, field in annotation.model_fields.items():
                check(field.annotation, (*path, name))
        for inner in get_args(annotation):
            check(inner, path)

    for module in SHIPPED.plugins.values():
        check(getattr(import_module(module), "Config", None), ())


@pytest.fixture
def dump(cli, write):
    def dump(config, *words):
        write("open.py", "def apply(ctx, config): ...")
        write("rows.yml", f"- {{id: a, name: ./open.py, config: {config}}}")
        return cli("--dump-config", "--profile", "rows.yml", *words).out.partition("config:\n")[2]

    return dump


def test_a_hidden_value_differs_from_a_missing_one(dump):
    assert dump("{password: hush, token: ???}") == "    password: ??? # hidden\n    token: ???\n"
    assert "password: ??? # hidden; rows.yml:1\n" in dump("{password: hush}", "--origins")


def test_tags_settle_it(dump):
    config = (
        "{city: !secret hush, all: !secret {a: [hush], b: !plain seen}, key: !plain id, pin: !secret 987654}"
    )
    for words in ((), ("--resolve",)):
        shown = dump(config, *words)
        assert "hush" not in shown and "987654" not in shown
        assert "key: !plain id" in shown and "b: !plain seen" in shown
    assert "pin: !secret 987654" in dump(config, "--show-secrets")


def test_a_key_that_one_layer_calls_secret_stays_so_in_later_ones(dump):
    assert "hush" not in dump("{city: !secret ???}", "--set", "a.city=hush")
    assert "seen" in dump("{city: !secret ???}", "--set", "a.city=!plain seen")


def test_a_secret_is_hidden_wherever_an_expression_puts_it(dump, write, monkeypatch):
    monkeypatch.setenv("DB_PASS", "hush-env")
    monkeypatch.setenv("TOWN", "hush-town")
    write("word", "hush-file\n")
    config = """{a: 'x${oc.env:DB_PASS}y', b: '${file:word}', c: !secret '${oc.env:TOWN}', d: 'in ${.c}',
        password: hush, e: 'user${.password}', pass: 987, f: '${.pass}'}"""
    shown = dump(config, "--resolve")
    assert "hush" not in shown and "987" not in shown
    assert "a: x???y # hidden" in shown


def test_a_weak_secret_hides_no_text_that_only_resembles_it(dump, monkeypatch):
    monkeypatch.setenv("PWD", "/srv/shop")
    config = """{password: name, sortKey: name, a: '${.sortKey}', b: username and hostname, user: name,
        c: 'hostname ${oc.env:PWD}'}"""
    shown = dump(config, "--resolve")
    assert all(seen in shown for seen in ("username and hostname", "user: name", "c: hostname /srv/shop"))


def test_the_name_of_a_service_is_no_secret(cli, write):
    row = "{id: a, name: b, inject: {auth: login}, config: {c: d}}"
    write("rows.yml", f"- {{id: credentials, group: true, isolate: {{credentials: true}}, config: [{row}]}}")
    assert "???" not in cli("--dump-config", "--profile", "rows.yml").out


def test_diff_shows_a_change_beside_a_hidden_password(cli, write):
    write("rows.yml", "- {id: a, name: b, config: {url: 'postgres://bob:hush@db/x?sslmode=require'}}")
    out = cli("diff", "--profile", "rows.yml", "--set", "a.url=postgres://bob:hush@db/x?sslmode=disable").out
    assert "sslmode=require" in out and "sslmode=disable" in out and "hush" not in out


def test_a_failing_expression_under_a_secret_key_says_why(cli, write):
    write("open.py", "def apply(ctx, config): ...")
    write("rows.yml", "- {id: a, name: ./open.py, config: {password: '${vault.word}'}}")
    assert 'no row has the id "vault"' in "".join(cli("check", "--profile", "rows.yml")[1:])


def test_one_secret_item_leaves_the_rest_of_its_list_readable(dump):
    assert dump("{args: [seen, !secret hush]}") == "    args:\n      - seen\n      - ??? # hidden\n"


@pytest.mark.parametrize("words", [(), ("--resolve",)])
def test_a_value_that_a_secret_refers_to_is_secret(dump, words):
    config = """{a: hush1, b: '${.a}', password: '${.b}', c: hush2, host: seen,
        url: 'postgres://bob:${a.c}@${a.host}/db'}"""
    shown = dump(config, *words)
    assert "hush" not in shown and "host: seen" in shown


@pytest.mark.parametrize("words", [(), ("--resolve",)])
def test_a_value_that_a_secret_shares_through_an_anchor_is_secret(dump, words):
    shown = dump("{word: &w hush1, password: *w, copy: *w, host: &h seen, other: *h}", *words)
    assert "hush" not in shown and shown.count(": seen\n") >= 2


def test_that_holds_in_dshs_dialect_too(cli, write):
    write("rows.yml", "- {id: a, name: a, config: {word: &w hush1}}\n- {id: b, name: b, config: {token: *w}}")
    out = cli("--profile", "rows.yml", "--dialect", "dsh", "--dump-config").out
    assert "word: ??? # hidden" in out and "hush" not in out


def test_a_secret_may_refer_to_a_key_in_another_spelling(cli, write):
    write("m.py", "def f(db_word: str): ...")
    write(
        "rows.yml",
        """
        - {id: a, factory: "./m.py:f", config: {db_word: hush1}}
        - {id: b, name: values, config: {password: "${a.dbWord}"}}
        """,
    )
    assert "db_word: ??? # hidden" in cli("--profile", "rows.yml", "--dump-config").out


ALIASED = """
from pydantic import AliasChoices, BaseModel, Field

class Login(BaseModel):
    word: str = Field(validation_alias=AliasChoices("word", "phrase"))

class Config(BaseModel):
    login: Login = Field(alias="account")

def apply(ctx, config): ...
"""


@pytest.mark.parametrize(
    ("config", "reference"),
    [("{account: {word: hush}}", "a.login.phrase"), ("{login: {phrase: hush}}", "a.account.word")],
)
def test_a_secret_may_refer_to_a_field_by_an_alias(cli, write, config, reference):
    write("aliased.py", ALIASED)
    user = f"{{id: b, name: values, config: {{password: '${{{reference}}}'}}}}"
    write("rows.yml", f"[{{id: a, name: ./aliased.py, config: {config}}}, {user}]")
    assert cli("check", "--profile", "rows.yml").code == 0
    out = cli("--profile", "rows.yml", "--dump-config").out
    assert "??? # hidden" in out and "hush" not in out


def test_a_key_that_one_layer_calls_secret_stays_so_under_an_alias(cli, write):
    write("aliased.py", ALIASED)
    write("rows.yml", "- {id: a, name: ./aliased.py, config: {login: {word: !secret ???}}}")
    write("p.yml", "- {id: a, config: {account: {phrase: hush}}}")
    assert "phrase: ??? # hidden" in cli("--profile", "rows.yml", "--patch", "p.yml", "--dump-config").out


@pytest.mark.parametrize(
    "secret",
    [
        "${oc.select:a.words.prod}",
        "${oc.select:a.absent,${a.words.prod}}",
        "${oc.env:${a.stage},${a.words.prod}}",
        "${oc.decode:${a.words.prod}}",
        "ApiKey ${a.words.prod}",
        "${a.words.${a.stage}}",
        "${a.words[${oc.env:STAGE,${a.stage}}]}",
        "${a.link.prod}",
        "${a.links[-1].prod}",
        "${file:${a.stage}/word}${a.words.prod}",
        "https://${a.stage}:${a.words.prod}@host",
    ],
)
def test_a_secret_is_followed_however_it_refers_to_a_value(dump, secret):
    rest = "stage: seen, words: {prod: hush}, link: '${.words}', links: [1, '${a.link}']"
    shown = dump(f"{{password: '{secret}', {rest}}}")
    assert "hush" not in shown and "stage: seen" in shown


def test_a_plain_reference_leaves_its_value_readable(dump):
    assert "column: seen" in dump("{key: !plain 'https://ada:${.column}@host', column: seen}")


@pytest.mark.parametrize("code", ["process.env.DB_PASS", "process.env['DB_' + 'PASS']"])
def test_a_secret_variable_that_javascript_reads_is_hidden(dump, monkeypatch, code):
    monkeypatch.setenv("DB_PASS", "hush-hush")
    assert "dsn: ada/??? # hidden" in dump(f"""{{dsn: !!js "'ada/' + {code}"}}""", "--resolve")


@pytest.mark.parametrize("arguments", ["user: seen, word: hush", "_args_: [seen, hush]"])
def test_a_typed_parameter_of_a_target_is_hidden(dump, write, arguments):
    write("login.py", "from pydantic import SecretStr\ndef login(user: str, word: SecretStr): ...")
    shown = dump(f"{{account: {{_target_: './login.py:login', {arguments}}}}}")
    assert "seen" in shown and "hush" not in shown


def test_references_that_lead_in_circles_are_followed_to_an_end(dump):
    assert "x: ${.x.y}" in dump("{password: '${.x.y}', token: '${.z.y}', x: '${.x.y}', z: '${.z}'}")


@pytest.mark.parametrize(
    "text", ["${oc.decode:${oc.env:DB_CREDENTIALS}}", "${oc.decode:${file:db}}", "${oc.create:${file:db}}"]
)
def test_the_parts_of_a_secret_that_is_decoded_are_secret(dump, write, monkeypatch, text):
    monkeypatch.setenv("DB_CREDENTIALS", "{word: hush1, spares: [hush2]}")
    write("db", os.environ["DB_CREDENTIALS"])
    shown = dump(f"{{db: '{text}', other: '${{oc.decode:\"[seen]\"}}'}}", "--resolve")
    assert "word: ??? # hidden" in shown and "hush" not in shown and "- seen" in shown


def test_the_secrets_of_a_replaced_plugin_stay_hidden(cli, kit, write):
    write("open.py", "def apply(ctx, config): ...")
    write("q.yml", "- {id: a, replace: {name: ./open.py, config: {city: Oslo}}}")
    out = cli("explain", "a", "--profile", "rows.yml", "--patch", "p.yml", "--patch", "q.yml").out
    assert "seen3" in out and "hush" not in out


def test_a_model_that_is_made_at_run_time_is_hidden_once_it_is_imported(cli, write):
    model = "Config = create_model('Config', login=(SecretStr, ...), tries=(int, 1))"
    write("made.py", f"from pydantic import *\n{model}\ndef apply(ctx, config): ...")
    write("rows.yml", "- {id: a, name: ./made.py, config: {login: hush, tries: x}}")
    assert "{login: ???, tries: x}" in cli("check", "--profile", "rows.yml").err
    assert "hush" not in cli("--dump-config", "--resolve", "--profile", "rows.yml").out


def test_a_value_that_was_shown_is_hidden_once_validation_has_found_it_secret(patched):
    composition = patched("- {id: a, config: {login: hush}}")
    row, path, secrets = composition.row("a"), ("config", "login"), composition.secrets
    assert secrets.shown(row, path, "hush") == "hush"
    secrets.mark(row, path, "hush")
    assert secrets.shown(row, path, "hush") == "???"
