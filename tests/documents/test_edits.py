from textwrap import dedent

import pytest

from composer.diagnostics import Source
from composer.documents import Js
from composer.documents.edits import ScopedEditor, Uneditable, YamlEditor
from composer.documents.edits.values import Tagged

SETS = {
    "a value keeps its comment": ("a: 1   # why\nb: 2\n", ("a",), 5, "a: 5   # why\nb: 2\n"),
    "quotes stay": ('a: "x"\n', ("a",), "y", 'a: "y"\n'),
    "an anchor stays": ("a: &mine 1\n", ("a",), 2, "a: &mine 2\n"),
    "an empty value": ("a:  # later\n", ("a",), 1, "a: 1  # later\n"),
    "a new key, before the next one's comment": (
        "a:\n  b: 1\n    # about b\n\n# about c\nc: 2\n",
        ("a", "d"),
        3,
        "a:\n  b: 1\n    # about b\n  d: 3\n\n# about c\nc: 2\n",
    ),
    "the file's indent": ("a:\n    b: 1\n", ("c", "d"), 2, "a:\n    b: 1\nc:\n    d: 2\n"),
    "a scalar becomes a mapping": ("a: 1 # why\nb: 2\n", ("a", "c"), 3, "a: # why\n  c: 3\nb: 2\n"),
    "flow": ("a: { b: 1 } # why\n", ("a", "c"), "x, y", "a: { b: 1, c: 'x, y' } # why\n"),
    "flow over lines": ("{\n  a: 1,  # one\n}\n", ("b",), 2, "{\n  a: 1,  # one\n  b: 2,\n}\n"),
    "comments between brackets stay, as those of a block do": (
        "a: [\n  x,  # one\n  # y,\n  'z # text',\n]  # why\nb: 1\n",
        ("a",),
        ["w"],
        "a: [w]  # why\n  # one\n  # y,\nb: 1\n",
    ),
    "CR, after a text that keeps its line breaks": ("a: |+\r  x\r\r", ("b",), 2, "a: |+\r  x\r\rb: 2\r"),
    "a list that is not indented": (
        "a:\n- x # one\nb: 1\n",
        ("a",),
        ["x", "z"],
        "a:\n- x # one\n- z\nb: 1\n",
    ),
    "a missing value in a flow mapping": (
        "a: {city: ???, b: 1}\n",
        ("a", "city"),
        "Oslo",
        "a: {city: Oslo, b: 1}\n",
    ),
    "beside a line separator": ("a: {b: x\u2028y, c: 1}\n", ("a", "c"), 2, "a: {b: x\u2028y, c: 2}\n"),
    "nested values, as ruamel.yaml lays them out": (
        "a: 1\n",
        ("b",),
        [{"it's": ["x: y", 2], "c": {"d": "\x07"}}],
        "a: 1\nb:\n  - it's: ['x: y', 2]\n    c:\n      d: \"\\a\"\n",
    ),
    "CRLF": ("a: 1\r\n", ("b", "c"), 2, "a: 1\r\nb:\r\n  c: 2\r\n"),
    "no final line break": ("a: 1", ("b",), 2, "a: 1\nb: 2"),
    "a text block that ends the file": ("a: |\n  x", ("b",), 2, "a: |-\n  x\nb: 2"),
    "other scripts": ("名前: 😀 # 注\nb: 1\n", ("b",), "é", "名前: 😀 # 注\nb: é\n"),
    "a tab on a blank line": ("a: 1\n\t\nb: 2\n", ("b",), 3, "a: 1\n\t\nb: 3\n"),
    "comments alone": ("# mine", ("a",), 1, "# mine\na: 1\n"),
    "the empty list": ("# mine\n[]\n", (), [{"id": "a"}], "# mine\n- id: a\n"),
    "editor markers": ("---\na: 1\n...\n", ("b",), 2, "---\na: 1\nb: 2\n...\n"),
    "text that looks like a number": ("", ("a",), "1.10", "a: '1.10'\n"),
    "text over lines": ("", ("a",), "x\n# y", 'a: "x\\n# y"\n'),
    "an expression": ("a: 1\n", ("a",), Js("b ? 1 : 2"), 'a: !!js "b ? 1 : 2"\n'),
    "a tag": ("a: 1\n", ("b",), Tagged("!append", ["x"]), "a: 1\nb: !append [x]\n"),
    "through an alias": ("a: &s {b: 1}\nc: *s\n", ("c", "b"), 2, "a: &s {b: 1}\nc:\n  b: 2\n"),
    "over an inherited key": (
        "a: &s {b: 1}\nc:\n  <<: *s\n",
        ("c", "b"),
        2,
        "a: &s {b: 1}\nc:\n  <<: *s\n  b: 2\n",
    ),
}

DELETES = {
    "the next key's comment stays": ("a: 1 # one\n# about b\nb: 2\n", ("a",), "# about b\nb: 2\n"),
    "comments within stay": ("a:\n  # old: 1\n  c: |\n    # text\nb: 2\n", ("a",), "  # old: 1\nb: 2\n"),
    "a comment does not join the text above": (
        "a: |\n  x\nb:\n  # old\n  c: 1\n",
        ("b",),
        "a: |\n  x\n# old\n",
    ),
    "the key beside a dash": ("- a: 1\n  b: 2\n", (0, "a"), "- b: 2\n"),
    "the last key": ("a:\n  b: 1\nc: 2\n", ("a", "b"), "a: {}\nc: 2\n"),
    "the last patch leaves no []": ("# mine\n- id: a\n", (0,), "# mine\n"),
    "flow, first": ("a: [x, y]\n", ("a", 0), "a: [y]\n"),
    "flow, last": ("a: { b: 1, c: 2 }\n", ("a", "c"), "a: { b: 1 }\n"),
    "flow over lines": ("[\n  a, # one\n  b, # two\n]\n", (0,), "[\n  b, # two\n]\n"),
    "an inherited key": (
        "a: &s {b: 1, d: 2}\nc:\n  <<: *s\n",
        ("c", "b"),
        "a: &s {b: 1, d: 2}\nc:\n  d: 2\n",
    ),
}


@pytest.mark.parametrize(("before", "path", "value", "after"), SETS.values(), ids=SETS)
def test_setting(before, path, value, after):
    editor = YamlEditor(before)
    editor.set(path, value)
    assert editor.text == after


@pytest.mark.parametrize(("before", "path", "after"), DELETES.values(), ids=DELETES)
def test_deleting(before, path, after):
    editor = YamlEditor(before)
    editor.delete(path)
    assert editor.text == after


def test_a_list_of_mappings_keeps_its_comments_when_one_item_changes():
    text = dedent("""\
        models:
          - id: a  # fast
            size: 1
          # slow
          - {id: b, size: 2}
    """)
    editor = YamlEditor(text)
    editor.set(("models",), [{"id": "a", "size": 1}, {"id": "b", "size": 3}])
    assert editor.text == text.replace("size: 2", "size: 3")


def test_a_value_that_others_share_is_not_changed_behind_their_back():
    text = "a: &shared\n  b: 1\nc: *shared\n"
    editor = YamlEditor(text)
    with pytest.raises(Uneditable, match="&shared"):
        editor.set(("a", "b"), 2)
    with pytest.raises(Uneditable, match="&shared"):
        editor.delete(("a",))
    assert editor.text == text


def test_in_a_large_file_too_a_shared_list_is_not_changed_behind_its_aliases():
    editor = ScopedEditor(Source("a: &shared\n" + "  - b: 1\n" * 2000 + "c: *shared\n"))
    with pytest.raises(Uneditable, match="&shared"):
        editor.set(("a", 5, "b"), 2)


def test_items_that_move_take_their_comments_along():
    editor = YamlEditor("l:\n  # about a\n  - a\n  - b  # why b\n  - c\n")
    editor.rearrange(("l",), [(1, None), (None, "new"), (0, None)])
    assert editor.text == "l:\n  - b  # why b\n  - new\n  # about a\n  - a\n"


def test_a_value_that_is_written_out_for_an_alias_stays_secret():
    editor = YamlEditor("a: &s {key: !secret k}\nb: *s\n")
    editor.set(("b", "more"), 1)
    assert editor.text.endswith("b:\n  key: !secret k\n  more: 1\n")


def test_in_a_large_file_an_item_may_go_on_below_a_comment_that_is_not_indented():
    text = "- a: 1\n# note\n  b: 2\n" + "- c: 3\n" * 2000
    editor = ScopedEditor(Source(text))
    editor.set((0, "b"), 5)
    assert editor.text == text.replace("b: 2", "b: 5")
