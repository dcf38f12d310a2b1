import codecs
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from composer.diagnostics import ComposerError, Source
from composer.documents import MAX_FILE_BYTES, ImportRef, ServiceRef, parse, read_source
from composer.documents.edits import YamlEditor
from composer.documents.nodes import lift

TEXT = "# größe\n- id: 图片\n  config:\n    text: |\n      two\n      lines\n"
VALUE = [{"id": "图片", "config": {"text": "two\nlines\n"}}]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        f"---\n\t\n\t# note\n{TEXT}...\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(write, data):
    root = parse(read_source(write("ünï/补丁.yml", data)))
    assert root.plain() == VALUE
    assert root.at([0, "id"]).place.column == 7


def test_scalars_follow_the_yaml_1_2_core_schema():
    text = "[off, yes, 010, 0o10, 0x10, 1e3, .5, 1_000, 2024-01-01, 12:30, ~, TRUE, '1', !!str 2, ???, -.inf]"
    assert parse(Source(text)).plain() == [
        *("off", "yes", 10, 8, 16, 1000.0, 0.5, "1_000", "2024-01-01", "12:30", None, True, "1", "2", "???"),
        -math.inf,
    ]


def test_text_that_libyaml_misreads_is_kept():
    text = "{url: http://h:1/?a=b, missing: ???, quoted: 'a ?b', line: a\u2028b, 1.10: key}"
    expected = {
        "url": "http://h:1/?a=b",
        "missing": "???",
        "quoted": "a ?b",
        "line": "a\u2028b",
        "1.10": "key",
    }
    assert parse(Source(text)).plain() == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: &db:main [1]\nb: *db:main", {"a": [1], "b": [1]}),
        ("a: &v1.2 x\nb: &默认 y\nc: [*v1.2, *默认]", {"a": "x", "b": "y", "c": ["x", "y"]}),
        ("a: &n.1 x\nb: you &n.1 me\nc: |\n  *n.1\n", {"a": "x", "b": "you &n.1 me", "c": "*n.1\n"}),
        (
            '{hosts: [::1, :8080], listen: :80, "a" :b}',
            {"hosts": ["::1", ":8080"], "listen": ":80", "a": "b"},
        ),
        ("recipe: |\n  \tmake all\n  done\nb: 1", {"recipe": "\tmake all\ndone\n", "b": 1}),
        ("a: >\n  \tone\n  two\n  three\n", {"a": "\tone\ntwo three\n"}),
        ("a: >-\n  \tone\n\n  two\n", {"a": "\tone\n\ntwo"}),
        ("a: >\n  \tone\n  \ttwo\n", {"a": "\tone\n\ttwo\n"}),
        ("-\tone\n- |\n  -\ttwo\n  \t\n  x\n- 3\n \t\n-\t4", ["one", "-\ttwo\n\t\nx\n", 3, 4]),
        ("a: >\n  b: |\n  \tc\n  d\n", {"a": "b: |\n\tc\nd\n"}),
        ("a: |+\n  x\n  ", {"a": "x\n\n"}),
    ],
)
def test_yaml_1_2_that_libyaml_does_not_know(text, value):
    assert parse(Source(text)).plain() == value


def test_tags_for_services_and_imports():
    root = parse(
        Source("{db: !service primary, loads: !import 'json:loads', port: !plain 80, pin: !secret '1'}")
    )
    assert root.plain() == {"db": "primary", "loads": "json:loads", "port": 80, "pin": "1"}
    assert [type(value) for value in root.plain().values()] == [ServiceRef, ImportRef, int, str]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("data", "place", "words"),
    [
        ("[]\n- id: a\n", "2:1", "delete the `[]`"),
        ("- name: @scope/name\n", "1:9", "'@scope/name'"),
        ("- v: !!js a ? b : c\n", "1:17", '!!js "a ? b : c"'),
        ("- !!js a ? b : c\n", "1:3", '!!js "a ? b : c"'),
        ("- v: !js 1\n", "1:6", 'did you mean "!!js"'),
        ("- v: !overide {}\n", "1:6", 'did you mean "!override"'),
        ("- v: !service [a]\n", "1:6", "`!service db`"),
        ("- v: !import ${a}\n", "1:6", "written out"),
        ("- &a: b\n", "1:3", "cannot end with a colon"),
        ("- id: a\n\tx: 1\n", "2:1", "indent with spaces"),
        ("- id: a\n  id: b\n", "2:3", "first set at f.yml:1:3"),
        ("- a\n---\n- b\n", "2:1", "one YAML document"),
        ('- path: "C:\\Users\\me"\n', "1:14", "single quotes"),
        ("- a: 'open\n- b: 1\n", "1:6", "never closed"),
        ("- {a: ${b}}\n", "1:8", "needs quotes"),
        ("- a: {{ name }}\n", "1:7", "quote the value"),
        ("- a: *.png\n", "1:7", "quote"),
        ("- a: &x [*x]\n", "1:10", "no finished anchor"),
        ("- a: 1\n<<<<<<< HEAD\n- b: 2\n", "2:1", "merge conflict"),
        ("- a: 1\n  b：2\n  c: 3\n", "2:4", "U+FF1A"),
        ("- id:\xa0a\n  config: {}\n", "1:6", "U+00A0"),
        ("```yaml\n- id: a\n```\n", "1:1", "Markdown"),
        ("- a: \x00\x00\x07\n", "1:6", "U+0000"),
        ("- a\n- é".encode("latin-1"), "2:3", "save it as UTF-8"),
        pytest.param("[" * 100 + "]" * 100, "1:65", "limit of 64 levels", id="deep"),
        pytest.param("- " * 100_000, "1:129", "limit of 64 levels", id="deeper"),
        pytest.param("[" + "1," * 2_000_001, "1:1", "limit of 2,000,000", id="many"),
        pytest.param(LAUGHS, "18:18", "limit of 1,000,000 values", id="aliases"),
        pytest.param(b"#" * (MAX_FILE_BYTES + 1), "1:1", "limit of 16 MiB", id="large"),
    ],
)
def test_a_mistake_gets_its_place_and_its_correction(write, data, place, words):
    with pytest.raises(ComposerError) as caught:
        parse(read_source(write("f.yml", data if isinstance(data, bytes) else data.encode())))
    assert str(caught.value).startswith(f"f.yml:{place}: error: ")
    assert words in str(caught.value)


PIECES = [
    *"-:?,[]{}#&*!|>'\"%@\\\t\n\r ",
    "- ",
    ": ",
    "\n  ",
    "a",
    "!!js ",
    "<<",
    "---",
    "&x ",
    "*x",
    "é",
    "1",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.booleans())
def test_any_text_is_read_or_refused_with_a_place(text, dsh):
    try:
        root = parse(Source(text), dsh=dsh)
    except ComposerError as error:
        assert str(error).startswith("value:")
    else:
        assert root is None or root.place.line >= 1


def test_json_as_python_writes_it_keeps_its_emoji_and_its_places():
    data = {"😀": "a😀😀b", "escaped": r"\ud83d\ude00", "after": 1}
    text = json.dumps(data)
    root = parse(Source(text))
    assert root.plain() == data
    assert root.child("after").key_place.column == text.index('"after"') + 1
    assert parse(Source(r"[\ud83d\ude00, '\ud83d\ude00']")).plain() == [r"\ud83d\ude00"] * 2


def test_a_second_merge_key_adds_to_the_first():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nboth:\n  <<: *a\n  <<: *b\n  z: 3\n"
    assert parse(Source(text)).plain()["both"] == {"x": 1, "y": 2, "z": 3}
    editor = YamlEditor(text)
    editor.delete(("both", "x"))
    assert editor.root.plain()["both"] == {"y": 2, "z": 3}


def test_a_file_with_all_but_its_end_marker_commented_out_is_empty():
    assert parse(Source("# - id: a\n...\n")) is None


def test_the_earlier_of_several_merged_mappings_wins():
    assert parse(Source("[&a {x: 1}, &b {x: 2, y: 2}, {<<: [*a, *b]}]")).plain()[2] == {"x": 1, "y": 2}


def test_an_alias_has_the_tag_of_its_anchor():
    assert parse(Source("{a: &more !append [1], b: *more}")).child("b").tag == "!append"


def test_aliases_cannot_nest_past_the_limit():
    with pytest.raises(ComposerError, match="limit of 64 levels"):
        parse(Source(f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}"))


def test_the_inner_of_two_secrecy_tags_wins():
    root = parse(Source("!plain {user: al, key: !secret k}"))
    assert (root.child("user").settled, root.child("key").settled) == (False, True)


def test_only_dsh_reads_binary_and_signed_hexadecimal_numbers():
    source = Source("[0b11, -0x10]")
    assert (parse(source).plain(), parse(source, dsh=True).plain()) == (["0b11", "-0x10"], [3, -16])


def test_dsh_types_a_key_though_it_has_met_it_in_quotes():
    assert parse(Source("[{'True': 1}, {True: 2}]"), dsh=True).plain() == [{"True": 1}, {"true": 2}]


def test_lifted_data_takes_the_places_of_its_counterparts_and_no_tag():
    root = parse(Source("- a\n- !override b"))
    lifted = lift([*root.plain(), "c"], root)
    assert [(item.place.line, item.tag) for item in lifted.value] == [(1, None), (2, None), (1, None)]


@pytest.mark.parametrize("written", ["\ufdd0", r"\uFDD0", r"\U0000fdd0"])
def test_a_noncharacter_is_read_as_itself_or_refused(written):
    assert parse(Source(f'a: "{written}"')).plain() == {"a": "\ufdd0"}
    with pytest.raises(ComposerError, match="noncharacters") as raised:
        parse(Source(f'b: [???]\na: "{written}"'))
    assert raised.value.diagnostics[0].place[1:3] == (2, 5)
