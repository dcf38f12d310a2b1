import os
import sys
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from composer.config import Composition, Selection
from composer.config.expressions.evaluator import Evaluator
from composer.config.expressions.values import escape
from composer.diagnostics import ComposerError
from composer.documents import inline_text


@pytest.fixture
def evaluate(patched, monkeypatch):
    monkeypatch.setenv("WORD", "${not.evaluated}")
    monkeypatch.delenv("UNSET", raising=False)

    def evaluate(text):
        composition = patched(
            f"- insert:\n  - id: b\n    name: p\n    config:\n      near: 7\n      v: {text}"
        )
        return Evaluator(composition.checked()).config(composition.row("b")).get("v", "omitted")

    return evaluate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${oc.env:WORD}", "${not.evaluated}"),
        ("${oc.env:UNSET,fallback}", "fallback"),
        ("${oc.env:UNSET,${a.x}}", "1"),
        ("${a.deep}", {"y": 2, "z": 3}),
        ("${a.items[1]} and ${.near}", "2 and 7"),
        ("{in: '${..near}'}", {"in": 7}),
        (r"\${a.x}", "${a.x}"),
        ("!!js process.env.WORD.length + 1", 17),
        ("!!js process.platform", sys.platform),
        ("!!js process.env.UNSET", "omitted"),
        ("!!js '{a: [1, null]}'", {"a": [1, None]}),
    ],
)
def test_expressions(evaluate, text, expected):
    assert evaluate(text) == expected


def test_places_in_the_home(evaluate, home):
    assert (
        evaluate("${home:sub/path}") == evaluate("!!js dshHomePath('sub', 'path')") == str(home / "sub/path")
    )
    assert evaluate("!!js process.cwd()") == os.getcwd()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("???", "--set b.v=VALUE"),
        ("${oc.env:UNSET}", "UNSET is not set"),
        ("${HOME}", "${oc.env:HOME}"),
        ("${env:HOME}", 'did you mean "oc.env"'),
        ("${now:%Y}", "time:strftime"),
        ("${a.dep.y}", 'did you mean "deep"'),
        ("${a.timeout}", "a plugin's defaults are not visible"),
        ("${a.items[2]}", "the list's 2 items"),
        ("${a.x.y}", 'before "y" is neither a mapping nor a list'),
        ("${.v}", "b.v -> b.v"),
        ("${{ x }}", "literal"),
        ("!!js ctx.get('x')", "ctx is not defined"),
        ("!!js (() => { for (;;); })()", "limit of 1 s"),
        ("!!js \"'x'.repeat(1e8).split('')\"", "limit of 64 MiB"),
        ("!!js Array(500).fill().reduce(a => [a], [])", "deeper than 64"),
    ],
)
def test_a_failing_expression_is_placed(evaluate, text, words):
    with pytest.raises(ComposerError, match=r"patch1.yml:6:10: error") as caught:
        evaluate(text)
    assert words in str(caught.value)


def test_references_that_double_are_refused(evaluate):
    keys = ", ".join(f"k{n}: '${{.k{n - 1}}}${{.k{n - 1}}}'" for n in range(1, 60))
    with pytest.raises(ComposerError, match="limit of 1,000,000"):
        evaluate(f"{{k0: laugh, {keys}}}")


@given(st.lists(st.sampled_from(["${", "}", "\\", "???", "a", "$", " "])).map("".join))
def test_escaped_text_evaluates_to_itself(evaluate, text):
    assert evaluate(inline_text(escape(text))) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [("TRUE", True), ("'False'", False), ("1", True), ("'0'", False), ("''", False), ("!!js 1 < 2", True)],
)
def test_disabled(patched, text, expected):
    composition = patched(f"- id: a\n  disabled: {text}")
    assert Evaluator(composition).disabled(composition.row("a")) is expected


@pytest.mark.parametrize("text", ["no", "off", "2"])
def test_other_text_in_disabled_is_never_truthy(patched, text):
    composition = patched(f"- id: a\n  disabled: {text}")
    with pytest.raises(ComposerError, match="must be true, false, 1 or 0"):
        Evaluator(composition).disabled(composition.row("a"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${oc.select:a.z,1}", 1),
        ("${oc.select:a.deep.y,1}", 2),
        ("${oc.select:.near}", 7),
        ("${oc.decode:'[1, {k:true}]'}", [1, {"k": True}]),
        ("${oc.decode:${oc.env:UNSET,8080}}", 8080),
        ("${oc.dict.keys:a.deep}", ["y", "z"]),
        ("${oc.dict.keys:b}", ["near", "v"]),
        ("${oc.dict.values:a.deep}", [2, 3]),
        ("${a.items[-1]}", 2),
        ("${a.deep.${oc.env:UNSET,z}}", 3),
        ("${${oc.env:UNSET,a}.x}", 1),
        ("{copy: '${a.deep}', y: '${.copy.y}'}", {"copy": {"y": 2, "z": 3}, "y": 2}),
        ("{w: '${oc.env:WORD}', again: '<${.w}>'}", {"w": "${not.evaluated}", "again": "<${not.evaluated}>"}),
        ("{all: 'is ${.m}', m: {k: '${a.x}'}}", {"all": "is {'k': 1}", "m": {"k": 1}}),
    ],
)
def test_what_omegaconf_documents(evaluate, text, expected):
    assert evaluate(text) == expected


@pytest.fixture
def register():
    names = []

    def register(name, function):
        names.append(name)
        OmegaConf.register_resolver(name, function)

    yield register
    for name in names:
        OmegaConf.clear_resolver(name)


def test_a_programs_resolvers_work_and_are_left_alone(evaluate, register, home):
    register("mul", lambda a, b: a * b)
    register("far", lambda _root_: _root_.a.deep.z)
    register("home", lambda: "theirs")
    assert evaluate("${mul:${.near},${far:}}") == 21
    assert evaluate("${home:}") == str(home)
    assert OmegaConf.create({"v": "${home:}"}).v == "theirs"
    assert not OmegaConf.has_resolver("file")


def test_an_expression_is_evaluated_once_however_often_it_is_used(evaluate, register):
    numbers = count()
    register("next", lambda: next(numbers))
    assert evaluate("{a: '${oc.select:.n}', n: '${next:}', b: '${.n}'}") == {"a": 0, "n": 0, "b": 0}


def test_a_resolver_that_raises_is_placed_and_shows_no_secret(evaluate, register):
    register("number", lambda text: int(text))
    with pytest.raises(ComposerError, match=r"patch1.yml:6:\d+: error: .*ValueError") as caught:
        evaluate("{password: hunter22, n: '${number:${.password}}'}")
    assert "hunter22" not in caught.value.diagnostics[0].message


def test_a_failure_stays_with_its_row_and_keeps_its_place(patched):
    composition = patched(
        base="""
        - {id: bad, name: p, config: {broken: '${oc.env:NOT_SET_ANYWHERE}', syntax: '${', fine: 1}}
        - {id: good, name: p, config: {v: '${bad.fine}', w: '${oc.select:bad.fine}'}}
        - {id: user, name: p, config: {v: '${oc.select:bad.broken}'}}
        """
    )
    evaluator = Evaluator(composition)
    assert evaluator.config(composition.row("good")) == {"v": 1, "w": 1}
    with pytest.raises(ComposerError) as caught:
        evaluator.config(composition.row("user"))
    [found] = caught.value.diagnostics
    assert (found.place.line, found.code, found.subject) == (1, "missing-variable", "NOT_SET_ANYWHERE")


def test_a_cycle_through_a_resolver_is_named(evaluate):
    with pytest.raises(ComposerError, match=r"b.v.x -> b.v.y -> b.v.x"):
        evaluate("{x: '${oc.select:.y}', y: '${oc.select:.x}'}")


def test_a_chain_of_later_values_works_up_to_its_limit(evaluate):
    links = ", ".join(f"k{n}: '${{.k{n + 1}}}'" for n in range(40))
    assert evaluate(f"{{{links}, k40: end}}")["k0"] == "end"


@pytest.mark.parametrize("content", [b"s3cret\n", b"s3cret\r\n", b"s3cret", b"\xef\xbb\xbfs3cret\n"])
def test_a_file_gives_its_text_and_is_secret(patched, write, content):
    write("keys/db", content)
    composition = patched("- {id: a, config: {dsn: 'user:${file:keys/db}'}}")
    evaluator = Evaluator(composition)
    assert evaluator.config(composition.row("a"))["dsn"] == "user:s3cret"
    assert "s3cret" in evaluator.composition.secrets.texts()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/stdin")
def test_a_pipe_gives_its_text_to_all_who_name_it(spawn, write):
    rows = write("rows.yml", "- {name: values, config: {a: '${file:/dev/stdin}', b: '${file:/dev/stdin}'}}")
    out, _ = spawn(rows, "--dump-config", "--resolve", "--show-secrets").communicate("piped")
    assert "a: piped" in out and "b: piped" in out


def test_a_missing_file_is_named(evaluate):
    with pytest.raises(ComposerError, match=r"patch1.yml:6:10: error: the file no/such does not exist"):
        evaluate("${file:no/such}")


@pytest.mark.parametrize("text", ["${a.password}", "${oc.select:a.password}", "all of ${a}"])
def test_a_secret_is_followed_wherever_it_is_copied(patched, text):
    composition = patched(
        f"- {{id: a, config: {{password: hunter22}}}}\n- {{id: inner, config: {{v: '{text}'}}}}"
    )
    evaluator = Evaluator(composition)
    assert "hunter22" in evaluator.config(composition.row("inner"))["v"]
    assert "hunter22" in evaluator.composition.secrets.texts()


def test_the_copies_of_all_rows_have_a_limit(patched):
    rows = [f"- {{id: r{n}, name: p, config: {{v: '${{big.list}}'}}}}" for n in range(8)]
    text = "x" * 32 * 8000
    items = "'${big.t}'," * 100
    composition = patched(
        base="\n".join([f"- {{id: big, name: p, config: {{t: {text}, list: [{items}]}}}}", *rows])
    )
    evaluator = Evaluator(composition)
    evaluator.config(composition.row("big"))
    with pytest.raises(ComposerError, match="all rows expand past the limit"):
        for n in range(8):
            evaluator.config(composition.row(f"r{n}"))


def test_to_omegaconf(patched, monkeypatch, home):
    monkeypatch.setenv("WORD", "${kept}")
    config = patched("""
        - {id: inner, config: {y: '${a.deep.y}', later: ???, word: '${oc.env:WORD}', at: '${home:x}'}}
        - insert: [{id: off, name: p, disabled: true, config: {v: '${oc.env:NOT_SET_ANYWHERE}'}}]
    """).to_omegaconf()
    assert list(config) == ["a", "inner", "off"]
    assert (config.a.deep.z, config.inner.y, config.inner.word) == (3, 2, "${kept}")
    assert config.inner.at == str(home / "x")
    assert OmegaConf.missing_keys(config) == {"inner.later", "off.v"}


def test_a_resolver_may_hand_back_what_it_has_not_evaluated(evaluate, register):
    register("pair", lambda *items: items)
    register("copy", lambda tree: OmegaConf.to_container(tree))
    found = evaluate("{t: '${pair:${.m},2}', c: '${copy:${.m}}', m: {k: '${a.items}'}}")
    assert (found["t"], found["c"]) == (({"k": [1, 2]}, 2), {"k": [1, 2]})
    assert evaluate("{t: '${pair:[${.m}]}', m: {k: '${a.x}'}}")["t"] == ([{"k": 1}],)


def test_text_from_outside_cannot_ask_for_another_value(evaluate, monkeypatch):
    monkeypatch.setenv("WORD", "${composer.value:0} ${composer.value:99}")
    assert evaluate("${oc.env:WORD}${a.x}") == "${composer.value:0} ${composer.value:99}1"


def test_a_resolver_that_exits_fails_its_row(evaluate, register):
    register("leave", lambda: sys.exit(0))
    with pytest.raises(ComposerError, match=r"a resolver called sys\.exit"):
        evaluate("${leave:}")


@pytest.mark.parametrize("text", ["${file:${oc.env:DB_PASS}}", "${oc.env:${oc.env:DB_PASS}}"])
def test_a_secret_that_was_taken_for_a_name_is_not_quoted(evaluate, monkeypatch, text):
    monkeypatch.setenv("DB_PASS", "hunter22//x")
    with pytest.raises(ComposerError) as caught:
        evaluate(text)
    [found] = caught.value.diagnostics
    assert "hunter22" not in f"{found.message} {found.fix} {found.subject}"


@pytest.mark.parametrize(
    ("text", "code"),
    [("${nope.x}", "unknown-reference"), ("${oc.evn:A}", "unknown-resolver"), ("${.json.key}", None)],
)
def test_an_assumed_variable_does_not_hide_a_slip_after_it(write, text, code):
    config = (
        f"{{v: '${{oc.env:NOT_SET_ANYWHERE}}{text}', json: '${{oc.decode:${{oc.env:NOT_SET_ANYWHERE}}}}'}}"
    )
    rows = write("rows.yml", f"- {{id: a, name: p, config: {config}}}")
    composition = Composition(Selection(str(rows)), assume_env=True)
    try:
        Evaluator(composition).config(composition.row("a"))
    except ComposerError as error:
        assert [found.code for found in error.diagnostics] == [code]
    else:
        assert code is None


def test_a_text_that_cannot_be_decoded_is_not_quoted_in_part(evaluate, monkeypatch):
    monkeypatch.setenv("DB_PASS", "[hunter]twentytwo")
    with pytest.raises(ComposerError, match="cannot read the text") as caught:
        evaluate("${oc.decode:${oc.env:DB_PASS}}")
    assert "twentytwo" not in str(caught.value)


def test_one_spelling_of_a_file_means_the_one_beside_each_layer(write):
    for folder in ("first", "second"):
        write(f"{folder}/word", f"in {folder}")
    write("first/rows.yml", "- {id: a, name: p, config: {x: '${file:word}!'}}")
    write("second/patch.yml", "- {id: a, config: {y: '${file:word}!'}}")
    composition = Composition(Selection("first/rows.yml", ("second/patch.yml",)))
    assert Evaluator(composition).config(composition.row("a")) == {"x": "in first!", "y": "in second!"}
