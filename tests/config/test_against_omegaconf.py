"""Where plain OmegaConf has an answer, composer must give the same one."""

import json
import tracemalloc
import warnings

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from composer.config.expressions.evaluator import Evaluator
from composer.config.history import histories
from composer.config.patches import merge as merging
from composer.config.patches import patcher
from composer.diagnostics import ComposerError, Source
from composer.documents import parse

KEYS = st.sampled_from(["x", "y", "z", "0", "a.b", "???", "_content"])
SCALARS = st.none() | st.integers(0, 9) | st.sampled_from(["text", ""])


def mappings(leaves, keys=KEYS):
    values = st.recursive(leaves, lambda inner: st.dictionaries(keys, inner, max_size=3), max_leaves=6)
    return st.dictionaries(keys, values, max_size=3)


@given(st.lists(mappings(SCALARS), min_size=2, max_size=5))
def test_merging(patched, layers):
    base = json.dumps([{"id": "a", "name": "p", "config": layers[0]}])
    patches = [json.dumps([{"id": "a", "config": layer}]) for layer in layers[1:]]
    ours = patched(*patches, base=base).checked().row("a").config.plain()
    assert json.dumps(ours) == json.dumps(OmegaConf.to_container(OmegaConf.merge(*layers)))


@pytest.mark.parametrize(
    "wrong",
    [
        lambda *configs: configs[-1],
        lambda *configs: configs[0],
        lambda *configs: OmegaConf.merge(*configs[::-1]),
    ],
)
def test_the_result_is_what_omegaconf_returns(patched, monkeypatch, wrong):
    patch = "- {id: a, config: {deep: {y: 5}}}"
    assert patched(patch).row("a").config.plain() == {"x": 1, "deep": {"y": 5, "z": 3}, "items": [1, 2]}
    monkeypatch.setattr(OmegaConf, "unsafe_merge", wrong)
    monkeypatch.setattr(merging, "merge_trees", merging.merge_trees.__wrapped__)  # Without its cache.
    assert patched(patch).row("a").config.plain()["deep"] != {"y": 5, "z": 3}


TAGGED = st.recursive(
    st.sampled_from(["1", "null", "[2]", "!append [3]", "!append [4]", "!reset ", "{}", "!override {}"]),
    lambda inner: st.builds(
        lambda tag, items: tag + "{" + ", ".join(f"{key}: {text}" for key, text in items.items()) + "}",
        st.sampled_from(["", "", "", "!override "]),
        st.dictionaries(st.sampled_from("xy"), inner, min_size=1),
    ),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.lists(TAGGED, min_size=3, max_size=7), st.integers(2, 7))
def test_layers_merged_together_give_what_they_give_in_turn(patched, monkeypatch, texts, batch):
    in_turn, faults = None, []
    for text in texts:
        in_turn = merging.merge(in_turn, parse(Source(f"k: {text}")), faults=faults)
    monkeypatch.setattr(merging, "_BATCH", batch)
    patches = "\n".join(f"- {{id: a, config: {{k: {text}}}}}" for text in texts)
    composition = patched(patches, base="- {id: a, name: p}")
    row = composition.row("a")
    assert (row.config.plain(), len(composition.diagnostics)) == (in_turn.plain(), len(faults))
    if faults:
        return
    # The history ends in the leaves that the row has, and in no others.
    last = {path: found[0].node for path, found in histories(row, ("config", "k")).items()}
    leaves = dict(row.node.leaves())
    assert {path for path, node in last.items() if node and type(node.value) is not dict} == {
        path for path, node in leaves.items() if len(path) > 1 and node.value != {}
    }


PATHS = st.sampled_from(
    ["a.x", "a.y", "b.x", "b.y", "a.x.y", "b.y.x", "a.x[0]", "b.y[-1]", ".x", ".y", "..x", "b", "c.x"]
)
EXPRESSIONS = st.one_of(
    PATHS.map("${{{}}}".format),
    PATHS.map("${{oc.select:'{}',7}}".format),
    PATHS.map("${{oc.dict.keys:'{}'}}".format),
    st.sampled_from(["a.n", "b.n"]).map("<${{{}}}>".format),
    st.sampled_from(
        [r"\${a.x}", r"\\${a.n}", r"\???", "${oc.env:NOT_SET_ANYWHERE,${b.n}}", "${oc.decode:'[1, ${a.n}]'}"]
    ),
)
CONFIGS = mappings(st.integers(0, 9) | st.just([1, 2]) | EXPRESSIONS, st.sampled_from("xy"))


@settings(max_examples=200)
@given(CONFIGS, CONFIGS)
def test_interpolation(patched, first, second):
    configs = {"a": {**first, "n": 1}, "b": {**second, "n": "${a.n}"}}
    composition = patched(
        base=json.dumps([{"id": key, "name": "p", "config": config} for key, config in configs.items()])
    )
    evaluator, plain = Evaluator(composition), OmegaConf.create(configs)
    for row_id in configs:
        try:
            expected = OmegaConf.to_container(plain[row_id], resolve=True, throw_on_missing=True)
        except (OmegaConfBaseException, RecursionError):
            with pytest.raises(ComposerError):
                evaluator.config(composition.row(row_id))
        else:
            assert evaluator.config(composition.row(row_id)) == expected


PIECES = st.sampled_from(
    [
        *("${a.n}", "${ a.n }", "${.n}", "${..b.n}", "${...n}", "${b.word}", "${a.items[1]}", "${a.items}"),
        *("${a.none}", "${a.flag}", "${a.mark}", "${oc.env:NOT_SET_ANYWHERE,x y}", "${a.absent}"),
        *("/", " ", "$", "{", "}", "'", "?", "\\"),
    ]
)


@settings(max_examples=300)
@given(st.lists(PIECES, min_size=1, max_size=4).map("".join))
@example("${a.mark}?")
@example("${a.items}/")
def test_a_text_of_several_pieces(patched, text):
    configs = {
        "a": {"n": 1, "items": [0.5, 1e22], "none": None, "flag": True, "mark": "??", "v": text},
        "b": {"n": 2, "word": "${.n}nd", "v": text},
    }
    rows = [{"id": key, "name": "p", "config": config} for key, config in configs.items()]
    composition = patched(base=json.dumps(rows))
    evaluator = Evaluator(composition)
    for row in composition.rows:
        try:
            expected = OmegaConf.to_container(
                OmegaConf.create(configs)[row.id], resolve=True, throw_on_missing=True
            )
        except OmegaConfBaseException:
            with pytest.raises(ComposerError):
                evaluator.config(row)
        else:
            assert evaluator.config(row) == expected


def test_omegaconf_finds_what_a_reference_leads_to(patched, monkeypatch):
    monkeypatch.setattr(OmegaConf, "select", lambda config, key, **options: key.upper())
    composition = patched("- {id: a, config: {v: '${a.x} and ${.deep.y}'}}")
    assert Evaluator(composition).config(composition.row("a"))["v"] == "A.X and .DEEP.Y"


SIGNS = [
    "${",
    "${oc.env:A,",
    "${${a.kind}:A,",
    "${oc.decode:",
    "${oc.create:",
    "}",
    "}",
    "'",
    '"',
    "{k:",
    "[",
    "]",
]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*SIGNS, "\\", ":", "a.kind", "${oc.env:A,1}", r"\???"]), max_size=7).map(
        "".join
    )
)
@example(r"${oc.decode:'\${oc.env:A,1}'} \${oc.env:A} {x: ${oc.env:A,'${a.kind}:}'}}")
@example("${a.${oc.select:a.none,'{'}}: ${${oc.select:a.kind,'}'}:A,2}")
@example(r"${oc.create:'[\\???, \${oc.env:A}x, 1]'}")
@example("${a.escaped}")
def test_leading_calls_to_our_resolvers_changes_nothing_else(patched, text):
    config = {"kind": "oc.env", "{": 5, "escaped": r"\???", "v": text}
    composition = patched(base=json.dumps([{"id": "a", "name": "p", "config": config}]))
    try:
        with warnings.catch_warnings(action="error"):
            expected = OmegaConf.to_container(OmegaConf.create({"a": config}), resolve=True)["a"]
    except OmegaConfBaseException:
        with pytest.raises(ComposerError), warnings.catch_warnings(action="error"):
            Evaluator(composition).config(composition.row("a"))
    else:
        assert Evaluator(composition).config(composition.row("a")) == expected


def test_a_rows_history_holds_no_copy_of_its_config(patched):
    def kept(count):
        patches = "\n".join(f"- {{id: a, config: {{deep: {{k{n}: {n}}}}}}}" for n in range(count))
        tracemalloc.start()
        composition = patched(patches)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert len(composition.row("a").config.plain()["deep"]) == count + 2
        return size

    kept(2)  # Imports.
    assert kept(800) < 6 * kept(200)


def test_the_overrides_of_one_row_are_merged_together(patched, monkeypatch):
    merges, merge_trees = [], merging.merge_trees
    monkeypatch.setattr(merging, "merge_trees", lambda trees: merges.append(trees) or merge_trees(trees))
    sets = ["a.deep.items=[1, 2]", "a.deep.items[1]=3", *(f"a.deep.k{n}={n}" for n in range(50))]
    deep = patched(sets=sets).checked().row("a").config.plain()["deep"]
    assert (deep["items"], deep["k49"], len(merges)) == ([1, 3], 49, 2)


def test_a_small_patch_to_a_wide_mapping_gives_omegaconf_few_keys(patched, monkeypatch):
    wide, patch = {f"k{number}": number for number in range(1000)}, {"new": 1, "newer": 2, "k500": -1}
    given, merge_trees = [], merging.merge_trees
    monkeypatch.setattr(merging, "merge_trees", lambda trees: given.extend(trees) or merge_trees(trees))
    base = json.dumps([{"id": "a", "name": "p", "config": wide}])
    config = patched(json.dumps([{"id": "a", "config": patch}]), base=base).row("a").config
    assert list(config.plain().items()) == list((wide | patch).items())
    assert [[key for key, _ in tree] for tree in given] == [["k0", "k500", "k501"], ["new", "k500"]]


def test_an_override_does_not_search_all_those_before_it(patched, monkeypatch):
    searched = []
    monkeypatch.setattr(patcher, "leads_into_list", lambda layer, path: searched.append(layer))
    deep = patched(sets=[f"a.deep.k{n}={n}" for n in range(600)]).checked().row("a").config.plain()["deep"]
    assert len(deep) == 602 and len(searched) < 600 * 100
