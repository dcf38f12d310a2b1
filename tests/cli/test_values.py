"""What the text after `ROW.key=` means, in `--set` and in `set`."""

import json

import pytest

PEM = "-----BEGIN THING-----\nKind: a\nabc\n-----END THING-----"
TEXTS = [
    *[
        "?",
        "? a",
        "-",
        ":",
        ":memory:",
        "C:",
        "#x",
        "a #b",
        "*",
        "**/*.py",
        "&a",
        "&a b",
        "!",
        "!=",
        "|",
        ">=3",
    ],
    *[",", "%Y-%m-%d", "%(name)s: %(message)s", "@scope/name", "`a`", "}", "it's", " ", "\t", "say this: hi"],
    *["one\ntwo", "# Title\nText", "#1 a\u200db"],
]
MEANINGS = {
    **{text: text for text in TEXTS},
    "5": 5,
    "null": None,
    "[a, 1]": ["a", 1],
    "{a: 1, b: }": {"a": 1, "b": None},
    "'a: b'": "a: b",
    "!plain *a #b": "*a #b",
    f"!plain {PEM}": PEM,
    "# Mine.\na: 1\nb: 2": {"a": 1, "b": 2},
    "|\n  a\n": "a\n",
}


@pytest.fixture
def config(cli, write):
    write("app/cordis.patch.yml", "- insert: [{id: v, name: values}]\n")

    def config(*options):
        return json.loads(cli("./app", "--dump-config", "--format", "json", *options).out)[0]["config"]

    return config


@pytest.mark.parametrize(("typed", "meant"), MEANINGS.items())
def test_a_value_means_the_same_in_the_option_and_once_saved(cli, config, typed, meant):
    assert config("--set", f"v.x={typed}") == {"x": meant}
    assert cli("set", f"v.x={typed}", "--profile", "./app").code == 0
    assert config() == {"x": meant}


@pytest.mark.parametrize("typed", ["a: b", "- a", "{a:1}", "{message}", "[a-z]+", "[::1]:80", "!x"])
def test_an_unclear_value_is_refused_with_the_way_to_quote_it(cli, config, typed):
    for words in (["check", "./app", "--set"], ["set", "--profile", "./app"]):
        refused = cli(*words, f"v.x={typed}")
        assert refused.code == 1 and """as in "v.x='...'\"""" in refused.err
    assert config("--set", f"v.x='{typed}'") == {"x": typed}


@pytest.mark.parametrize("typed", ["*hunter2", "a #hunter2", "&a, hunter2", "a: hunter2", "[hunter2"])
def test_a_secret_with_such_characters_stays_out_of_errors(cli, write, typed):
    write("lock.py", "from pydantic import SecretStr\ndef make(pin: SecretStr, size: int = 1): ...")
    write("app.yml", "- {id: lock, factory: './lock.py:make', config: {pin: a}}")
    for assignment in (f"lock.size=!secret {typed}", f"lock.password={typed}", f"lok.pin=!secret {typed}"):
        refused = cli("check", "app.yml", "--set", assignment)
        assert refused.code == 1 and "hunter2" not in refused.err


def test_bytes_that_are_not_text_are_named(cli, config):
    assert "U+DCFF" in cli("check", "./app", "--set", "v.x=a\udcff").err


@pytest.mark.parametrize("index", ["[-1]", "[]"])
def test_an_index_that_is_none_does_not_become_part_of_a_key(cli, config, index):
    refused = cli("set", "v.items=[a]", f"v.items{index}=b", "--profile", "./app")
    assert refused.code == 1 and "count from 0" in refused.err
