import json

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from composer import compose
from composer.config.history import histories
from composer.diagnostics import ComposerError, render

UNCHANGED = {"x": 1, "deep": {"y": 2, "z": 3}, "items": [1, 2]}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("config: {deep: {y: 5, w: 6}}", {**UNCHANGED, "deep": {"y": 5, "z": 3, "w": 6}}),
        ("config: {items: [9]}", {**UNCHANGED, "items": [9]}),
        ("config: {deep: [1], items: {a: 1}}", {"x": 1, "deep": [1], "items": {"a": 1}}),
        (
            "config: {x: ???, deep: {y: '${{ raw }}'}}",
            {**UNCHANGED, "x": "???", "deep": {"y": "${{ raw }}", "z": 3}},
        ),
        ("config: {deep: null}", {**UNCHANGED, "deep": None}),
        ("config: {deep: {}}", UNCHANGED),
        ("config: ", UNCHANGED),
        ("config: {deep: !override {w: 1}}", {**UNCHANGED, "deep": {"w": 1}}),
        ("config: !override {only: 1}", {"only": 1}),
        ("config: !reset", {}),
        ("config: {deep: {y: !reset , gone: !reset }}", {**UNCHANGED, "deep": {"z": 3}}),
        ("config: {new: {a: !reset , b: !append [1]}}", {**UNCHANGED, "new": {"b": [1]}}),
        ("config: {items: !append [3]}", {**UNCHANGED, "items": [1, 2, 3]}),
        ("jsonpatch: [{op: move, from: /deep/y, path: /y}]", {**UNCHANGED, "deep": {"z": 3}, "y": 2}),
        ("jsonpatch: [{op: add, path: /items/0, value: {a: 1}}]", {**UNCHANGED, "items": [{"a": 1}, 1, 2]}),
        ("jsonpatch: [{op: copy, from: /x, path: /items/-}]", {**UNCHANGED, "items": [1, 2, 1]}),
        ("jsonpatch: [{op: test, path: /x, value: 1}, {op: remove, path: /deep}]", {"x": 1, "items": [1, 2]}),
        ("jsonpatch: [{op: replace, path: '', value: {b: 1}}]", {"b": 1}),
    ],
)
def test_a_patch_changes_the_config(patched, change, expected):
    composition = patched(f"- id: a\n  {change}")
    assert composition.diagnostics == []
    assert composition.row("a").config.plain() == expected


@pytest.mark.parametrize(
    ("assignment", "key", "expected"),
    [
        ("a.deep.y=off", "deep", {"y": "off", "z": 3}),
        ("a.items+=3", "items", [1, 2, 3]),
        ("a.items+=[3, 4]", "items", [1, 2, 3, 4]),
        ("a.items.1=9", "items", [1, 9]),
        ("a.items[0]=!reset", "items", [2]),
        (r"a.guard\.on=false", "guard.on", False),
        ("a.colour=#fff", "colour", "#fff"),
        ("a.title=issue #4", "title", "issue #4"),
        ("a.url=http://h/?a=b", "url", "http://h/?a=b"),
        ("a.x=", "x", None),
    ],
)
def test_set(patched, assignment, key, expected):
    assert patched(sets=[assignment]).checked().row("a").config.plain()[key] == expected


def test_a_value_keeps_its_origin_and_those_it_overrode(patched):
    row = patched("- id: a\n  config: {x: 2}", "- id: a\n  config: {x: !reset }", sets=["a.x=4"]).row("a")
    settings = [
        (setting.node and setting.node.value, str(setting.place))
        for setting in histories(row, ("config",))["config", "x"]
    ]
    assert settings == [
        (4, "--set:1:5"),
        (None, "patch2.yml:2:15"),
        (2, "patch1.yml:2:15"),
        (1, "base.yml:1:33"),
    ]
    assert str(row.config.at(["deep", "z"]).place) == "base.yml:1:52"


def test_a_patch_to_one_row_leaves_a_row_that_shares_its_anchor_alone(patched):
    base = "- {id: a, name: p, config: &c {deep: {y: 1}}}\n- {id: b, name: p, config: {<<: *c, own: 1}}"
    composition = patched("- {id: a, config: {deep: {y: 2}}}", base=base)
    assert composition.row("b").config.plain() == {"deep": {"y": 1}, "own": 1}


def test_groups_take_inserts_and_their_rows_take_patches(patched):
    composition = patched("""
        - {id: team, insert: [{id: new, name: pn}]}
        - {id: team, config: !append [{id: third, name: p3}]}
        - {id: inner, remove: true}
        - {id: new, disabled: true}
    """)
    assert composition.row("team").config.plain() == [
        {"id": "new", "name": "pn", "disabled": True},
        {"id": "third", "name": "p3"},
    ]


def test_replacing_a_groups_rows_makes_the_new_ones_addressable(patched):
    composition = patched("- {id: team, config: [{id: new, name: pn}]}\n- {id: new, config: {k: 1}}")
    assert list(composition.by_id) == ["a", "team", "new"]
    assert composition.row("new").config.plain() == {"k": 1}


def test_of_two_rows_with_one_id_the_later_stays_and_both_are_named(patched):
    composition = patched("- insert: [{id: a, name: other}]\n- {id: a, config: {k: 1}}")
    assert composition.row("a").node.plain() == {"id": "a", "name": "other", "config": {"k": 1}}
    [text] = map(render, composition.diagnostics)
    assert text.startswith("patch1.yml:1:12: warning") and "base.yml:1:3" in text


def test_a_path_is_relative_to_its_file_and_gives_the_default_id(patched, write, work):
    write("sub/p.yml", "- insert: [{name: ./mine.py}, {id: b, name: ../x.py:Plugin}]")

    composition = compose("base", patches="sub/p.yml")
    assert composition.row("mine").name == str(work / "sub" / "mine.py")
    assert composition.row("b").name == f"{work / 'x.py'}:Plugin"


@pytest.mark.parametrize(
    ("patch", "start", "fix"),
    [
        ("- {id: teem, disabled: true}", "1:8: warning: no row has the id", '"team"'),
        ("- {id: a, disable: true}", '1:11: warning: unknown field "disable"', '"disabled"'),
        ("- set: {a: 1}", '1:3: warning: unknown field "set"', '"config"'),
        ("- insrt: [{id: n, name: p}]", '1:3: warning: unknown field "insrt"', '"insert"'),
        ("- {disabled: true}", "1:4: warning: this patch has no `id`", "add `id"),
        ("- {id: a, name: wrong, disabled: true}", '1:17: warning: row "a" has the name "pa"', "guard"),
        ("- {id: a, insert: [{id: n, name: p}]}", '1:8: warning: row "a" is not a group', "top level"),
        (
            "- {id: a, remove: true}\n- {id: a, disabled: true}",
            "2:8: warning: no row",
            "removed at patch1.yml:1:3",
        ),
        ("id: a", "1:1: error: this file must be a list", "`- `"),
        ("- insert: {id: n, name: p}", "1:11: error: `insert` takes a list", "`- `"),
        ("- insert: [{id: n}]", "1:12: error: this row has no `name`", "out of `insert`"),
        ("- id:a", "1:3: error: a patch is a mapping", "space after the colon"),
        ("- id: a\n  config: x:1", "2:11: error: `config` takes a mapping", "space after each colon"),
        ("- {id: a, remove: yes}", "1:19: error: `remove` takes true or false", "true or false"),
        ("- {id: a, config: {x: !append [1]}}", "1:23: error: cannot append", "whole list"),
        ("- {id: team, config: {x: 1}}", "1:22: error: a group's `config`", "own ids"),
        ("- {id: a, jsonpatch: [{op: mov, path: /x}]}", "1:28: error: unknown operation", '"move"'),
        ("- {id: a, jsonpatch: [{op: remove, path: /no}]}", "1:23: error: cannot remove /no", "config"),
        ("- {id: a, jsonpatch: [{op: test, path: /x, value: 2}]}", "1:23: error: the test of /x", "explain"),
    ],
)
def test_a_faulty_patch_is_placed_and_has_a_fix(patched, patch, start, fix):
    [text] = map(render, patched(patch).diagnostics)
    assert text.startswith(f"patch1.yml:{start}")
    assert fix in text.partition("^")[2]


def test_copies_that_double_are_refused(patched):
    copies = ", ".join(f"{{op: copy, from: /deep, path: /deep/k{index}}}" for index in range(40))
    [error] = patched(f"- {{id: a, jsonpatch: [{copies}]}}").diagnostics
    assert "limit" in error.message


@pytest.mark.parametrize(
    ("config", "operation", "expected"),
    [
        ("{a: {b: {}}}", "op: copy, from: /a, path: /a/b/c", {"a": {"b": {"c": {"b": {}}}}}),
        ("{l: [x, {}, {}]}", "op: move, from: /l/0, path: /l/1/k", {"l": [{}, {"k": "x"}]}),
    ],
)
def test_copying_and_moving_follow_the_rfc(patched, config, operation, expected):
    composition = patched(f"- {{id: a, config: !override {config}, jsonpatch: [{{{operation}}}]}}")
    assert composition.checked().row("a").config.plain() == expected


DATA = st.recursive(
    st.integers(0, 3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("a0"), inner),
    max_leaves=6,
)
POINTERS = st.lists(st.sampled_from(["/a", "/a", "/0", "/1", "/-"]), min_size=1, max_size=3).map("".join)
OPERATIONS = st.fixed_dictionaries(
    {
        "op": st.sampled_from(["add", "remove", "replace", "move", "copy", "test"]),
        "path": POINTERS,
        "from": POINTERS,
        "value": DATA,
    }
)


@settings(max_examples=300)
@given(DATA, st.lists(OPERATIONS, min_size=1, max_size=2))
def test_jsonpatch_gives_what_the_library_gives_on_plain_data(patched, data, operations):
    config = {"a": data}
    composition = patched(
        json.dumps([{"id": "a", "jsonpatch": operations}, {"id": "a", "disabled": True}]),
        base=json.dumps([{"id": "a", "name": "p", "config": config}]),
    )
    row = composition.row("a")
    if not composition.diagnostics:
        config = jsonpatch.apply_patch(config, operations)
    assert row.config.plain() == row.fields_after(len(row.history) - 1)["config"].plain() == config


def test_replace_swaps_the_implementation_and_keeps_the_rest(patched):
    composition = patched(
        "- {id: a, required: true, inject: [x]}",
        "- {id: a, replace: {factory: 'm:C', close: stop, config: {deep: {w: 1}}}}",
        "- {id: a, factory: 'm:C', config: {deep: {v: 2}}}",
    )
    assert composition.diagnostics == [] and list(composition.by_id) == ["a", "team", "inner"]
    row = composition.row("a")
    fields = {"id": "a", "required": True, "factory": "m:C", "close": "stop"}
    assert row.node.plain() == {**fields, "config": {"deep": {"w": 1, "v": 2}}}
    assert {key: node.plain() for key, node in row.fields_after(3).items()} == {
        **fields,
        "config": {"deep": {"w": 1}},
    }
    assert histories(row, ("config",))["config", "deep", "y"][0].node is None


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("[x]", "[y]", ["y"]),
        ("[x]", "{db: replica}", {"x": "x", "db": "replica"}),
        ("{db: replica}", "[x, db]", {"db": "replica", "x": "x"}),
        ("{db: replica, c: d}", "{db: !service primary}", {"db": "primary", "c": "d"}),
        ("{db: replica}", "!override [x]", ["x"]),
    ],
)
def test_layers_of_inject(patched, first, second, expected):
    composition = patched(f"- {{id: a, inject: {first}}}", f"- {{id: a, inject: {second}}}")
    assert composition.checked().row("a").get("inject") == expected


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ("{insert: [{id: n, name: p, factory: f}]}", "not both"),
        ("{insert: [{id: n, _target_: m.C}]}", 'did you mean "factory"'),
        ("{id: team, insert: [{id: team, name: p}]}", "the id of the group around this row"),
        ("{id: a, jsonpatch: [{op: move, from: /deep, path: /deep/y}]}", "moved into itself"),
        ("{id: a, close: stop}", "`close` is for a row with `factory`"),
        ("{id: a, isolate: [x]}", "`isolate` is for a group"),
        ("{id: team, isolate: {x: label}}", "true or false for each service"),
        ("{id: team, replace: {name: p}}", "`replace` is not for a group"),
        ("{id: a, replace: {config: {}}}", "names no plugin or factory"),
        ("{id: a, factory: 'm:C'}", "write `replace:"),
        ("{id: a, restart: on_failure}", 'did you mean "on-failure"'),
        ("{id: a, startTimeoutMs: 0}", "above 0"),
        ("{id: a, provides: [x, y]}", "takes no list"),
        ("{id: a, inject: {db: 1}}", "a service name is text"),
    ],
)
def test_a_field_that_cannot_mean_anything_is_named(patched, patch, words):
    assert words in "\n".join(map(render, patched(f"- {patch}").diagnostics))


@pytest.mark.parametrize(
    ("field", "words"), [("enabled: false", "`disabled: true`"), ("timeout: 5", "milliseconds")]
)
def test_a_field_whose_value_would_change_too_is_not_simply_renamed(patched, field, words):
    [found] = patched(f"- {{id: a, {field}}}").diagnostics
    assert words in found.fix and "did you mean" not in found.fix


def test_a_key_that_is_set_again_after_a_reset_goes_last(patched):
    row = patched("- {id: a, config: {x: !reset }}\n- {id: a, config: {new: 1, x: 2}}").row("a")
    assert list(row.config.value) == ["deep", "items", "new", "x"]


def test_an_overlay_that_is_named_as_the_profile_is_led_to_the_option(patched):
    [found] = patched(base="- {id: a, config: {x: 2}}").diagnostics
    assert found.fix.endswith("if this file holds patches, pass it with --patch")


@pytest.mark.parametrize("later", ["{deep: {y: [5]}}", "{deep: 5}", "{deep: !reset }", "!override {}"])
@pytest.mark.parametrize("between", [0, 200])
def test_an_append_to_what_is_no_list_is_reported_though_a_later_layer_replaces_it(patched, later, between):
    others = "- {id: a, config: {x: 2}}\n" * between
    composition = patched(
        others, "- {id: a, config: {deep: {y: !append [1]}}}", f"- {{id: a, config: {later}}}"
    )
    [found] = composition.errors
    assert (found.code, str(found.place)) == ("cannot-append", "patch2.yml:1:30")
    assert "base.yml:1:46 is a number" in found.message


def test_only_the_faulty_append_is_skipped(patched):
    composition = patched("- {id: a, config: {deep: !append [1], x: 2}}", "- {id: a, config: {deep: {w: 4}}}")
    assert [found.code for found in composition.errors] == ["cannot-append"]
    assert composition.row("a").config.plain() == {**UNCHANGED, "x": 2, "deep": {"y": 2, "z": 3, "w": 4}}


def test_tags_in_an_inserted_row_are_applied(patched):
    config = "{gone: !reset , deep: !override {y: 1, z: !reset }, items: !append [1]}"
    row = patched(f"- insert: [{{id: n, name: p, disabled: !reset , config: {config}}}]").checked().row("n")
    assert row.node.plain() == {"id": "n", "name": "p", "config": {"deep": {"y": 1}, "items": [1]}}
    assert not any(node.tag for _, node in row.node.walk())


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("a.new[0]=1", "no layer has set this list"),
        ("a.new.deeper[0].key=1", "no layer has set this list"),
        ("a.x[0]=1", "patch1.yml:1:23 is text"),
        ("a.deep[0]=1", "to add the key 0, write .0"),
        ("a.items[0][0]=1", "is a number"),
        ("a.items[2]=1", "the list has 2 items"),
    ],
)
def test_brackets_pick_only_an_item_that_is_there(patched, assignment, words):
    composition = patched("- {id: a, config: {x: '${a.items}'}}", sets=[assignment])
    [found] = composition.errors
    assert found.code == "no-such-item" and words in render(found)
    assert composition.row("a").config.plain() == {**UNCHANGED, "x": "${a.items}"}


def test_a_number_after_a_dot_may_be_a_new_key_which_brackets_then_pick(patched):
    weights = patched(sets=["a.w.0=1", "a.w.1=1", "a.w[1]=5"]).checked().row("a").config.plain()["w"]
    assert weights == {"0": 1, "1": 5} and set(map(type, weights)) == {str}


@pytest.mark.parametrize("value", ["!override [9]", "!reset"])
def test_appending_takes_no_tag_that_says_otherwise(patched, value):
    [found] = patched(sets=[f"a.items+={value}"]).errors
    assert found.fix == "write `=` alone"


def test_a_faulty_row_of_a_group_does_not_take_the_rows_after_it_along(patched):
    base = "- {id: team, group: true, config: [{id: one}, {id: two, name: p}, {id: three}]}"
    composition = patched("- {id: two, disabled: true}", base=base)
    assert [found.code for found in composition.diagnostics] == ["invalid-row", "invalid-row"]
    assert list(composition.by_id) == ["team", "two"]


def test_an_id_with_a_dot_is_shown_as_a_path_takes_it(patched):
    composition = patched(base="- {name: shop.reports}", sets=["shop.reports.x=1", r"shop\.reports.y=2"])
    [found] = composition.diagnostics
    assert found.fix.endswith(r"'shop\.reports'")
    assert composition.row("shop.reports").config.plain() == {"y": 2}
    with pytest.raises(ComposerError, match=r"shop\\\.reports"):
        composition.row("shop")


@pytest.mark.parametrize("value", ["{size:1}", "{message}"])
def test_a_key_without_a_value_is_taken_for_a_slip(patched, value):
    [found] = patched(sets=[f"a.x={value}"]).errors
    assert found.message == "this key has no value"


def test_hundreds_of_appends_all_add_to_the_list(patched):
    appends = "".join(f"- {{id: a, config: {{items: !append [{number}]}}}}\n" for number in range(3, 300))
    assert patched(appends).checked().row("a").config.plain()["items"] == list(range(1, 300))


def test_an_appended_item_has_a_history_under_its_number_in_the_whole_list(patched):
    row = patched("- {id: a, config: {items: !append [7]}}").row("a")
    [[past]] = histories(row, ("config", "items", 2)).values()
    assert (past.node.value, past.place.source.name) == (7, "patch1.yml")


def test_replace_drops_the_patches_before_it_too(patched):
    row = patched("- {id: a, config: {old: 1}}", "- {id: a, replace: {name: q, config: {new: 1}}}").row("a")
    assert row.config.plain() == {"new": 1}
    seen = []
    assert row.respelt(lambda config: seen.append(config.plain()) or config) is row
    assert seen == [{"new": 1}]


@pytest.mark.parametrize("config", ["${team}", "???"])
def test_a_whole_config_may_be_an_expression_or_missing(patched, config):
    assert patched(f"- id: a\n  config: {config}").checked().row("a").config.value == config


def test_a_row_is_patched_by_other_files_only(patched):
    composition = patched(
        "- insert: [{id: n, name: p}]\n- {id: n, disabled: true}", "- {id: n, required: true}"
    )
    assert list(composition.row("n").patched_by) == ["patch2.yml"]


def test_groups_nest_only_so_deep(patched):
    inserts = "".join(f"- {{id: g{n}, insert: [{{id: g{n + 1}, group: true}}]}}\n" for n in range(16))
    [found] = patched(inserts, base="- {id: g0, group: true}").diagnostics
    assert (found.code, found.place.line) == ("limit", 16)


def test_an_index_of_thousands_of_digits_is_refused(patched):
    [found] = patched(sets=[f"a.items[{'9' * 5000}]=1"]).diagnostics
    assert found.code == "limit"


def test_a_reset_of_a_field_that_no_patch_changes_is_ignored_with_a_warning(patched):
    composition = patched("- insert: [{id: n, name: !reset p}]\n- {id: !reset n, config: {x: 1}}")
    assert composition.row("n").node.plain() == {"id": "n", "name": "p", "config": {"x": 1}}
    assert [found.severity for found in composition.diagnostics] == ["warning", "warning"]
