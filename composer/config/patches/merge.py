"""Deep-merge config with OmegaConf, keeping every value's origin.

Every layer goes in with its real keys, and what comes out is the result. The values ride as numbered leaves,
since OmegaConf would otherwise skip a later `???`, evaluate `${a}` midway and refuse a list over a mapping. Only
mappings that meet another are converted; any other is one leaf. So are neighbouring keys that no other layer has,
which ride under the first of them: a small patch to a wide mapping then costs OmegaConf only a few keys.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

from composer.diagnostics import ComposerError, Diagnostic, Place
from composer.documents import KeyPath, Node
from composer.documents.keypath import Index

NumberedKeys = tuple[tuple[str, "NumberedKeys | int"], ...]
"""A mapping's keys, each with a mapping or the number of a leaf."""
Run = list[tuple[str, Node]]
"""Neighbouring keys that only one layer has, with their values."""
OVERRIDE, RESET, APPEND = "!override", "!reset", "!append"
_BATCH = 128
"""OmegaConf walks a whole mapping for each layer that reaches into it, so thousands of layers go in batches."""


def merge(*layers: Node | None, faults: list[Diagnostic] | None = None) -> Node | None:
    """Lay each value over those before it. None means that the key is absent.

    An `!append` to what is no list raises; or, given `faults`, it is added to them and skipped.
    """
    given = [layer for layer in layers if layer]
    if len(given) < 2:
        return _without_tags(given[0]) if given else None
    if any(map(_has_tag, given[1:])):
        given = _without_bad_appends(given, faults)
    while len(given) > 1:
        given = [_Merger().combine(given[at : at + _BATCH]) for at in range(0, len(given), _BATCH)]
    return _without_tags(given[0])


def merges_into_earlier(node: Node) -> bool:
    """Whether a value adds its keys to an earlier mapping, rather than replacing it."""
    return type(node.value) is dict and not node.tag


def tagged(node: Node, tag: str | None) -> Node:
    copy = node.holding(node.value)
    copy.tag = tag
    return copy


def leads_into_list(base: Node, path: Sequence[str]) -> bool:
    node: Node | None = base
    for key in path:
        if node is None or type(node.value) is list:
            return node is not None
        node = node.child(key)
    return False


def nest(base: Node | None, path: Sequence[str], value: Node) -> Node:
    """The patch that sets `value` at `path`. A number in the path picks an item of an existing list."""
    if not path:
        return value
    key, below = path[0], base and base.child(path[0])
    items = list(base.value) if base and type(base.value) is list else None
    if below is None and (items is not None or type(key) is Index):
        raise _no_such_item(base, key, value.key_place)
    inner = nest(below, path[1:], value)
    if items is None:
        return value.holding({str(key): inner})
    items[int(key) : int(key) + 1] = filter(None, [merge(below, inner)])
    return value.holding(items)


def _no_such_item(base: Node | None, key: str, place: Place) -> ComposerError:
    fix = "set the whole list, as in `key=[a, b]`"
    if base is None:
        message = f"[{key}] picks an item of a list, and no layer has set this list"
        fix += "; a plugin's default cannot be changed item by item"
    elif type(base.value) is list:
        message = f'"{key}" is not an item of this list'
        fix = f"the list has {len(base.value)} items, counted from 0; `+=` adds one"
    else:
        message = f"[{key}] picks an item of a list, and the value set at {base.place} is {base.kind}"
        if type(base.value) is dict:
            fix = f"to add the key {key}, write .{key}"
    return ComposerError(message, place, fix, code="no-such-item")


@lru_cache(maxsize=4096)
def merge_trees(trees: tuple[NumberedKeys, ...]) -> Any:
    """Kept, because each reload and each keystroke in the editor merges nearly the same keys again."""
    from omegaconf import DictConfig, IntegerNode, OmegaConf

    def content(tree: NumberedKeys) -> dict[str, Any]:
        return {key: IntegerNode(item) if isinstance(item, int) else content(item) for key, item in tree}

    # The nodes are made for this one merge, so OmegaConf need not copy them.
    configs = [DictConfig(content(tree), flags={"no_deepcopy_set_nodes": True}) for tree in trees]
    return OmegaConf.to_container(OmegaConf.unsafe_merge(*configs))


class _Merger:
    """Makes one merge."""

    def __init__(self) -> None:
        self._leaves: list[Node | Run] = []
        self._origins: dict[KeyPath, Node] = {}
        """For each converted mapping, the node whose place and tag the merged one takes."""

    def combine(self, layers: list[Node]) -> Node:
        """One node, tags and all, that has the effect of these layers in turn."""
        converted = self._convert(layers, ())
        if isinstance(converted[-1], Node):
            return converted[-1]
        trees = tuple(self._numbered(tree) for tree in converted if type(tree) is dict)
        return self._to_node(merge_trees(trees), ())

    def _numbered(self, value: Any) -> Any:
        if type(value) is dict:
            return tuple([(key, self._numbered(item)) for key, item in value.items()])
        self._leaves.append(value)
        return len(self._leaves) - 1

    def _convert(self, values: list[Node], path: KeyPath) -> list[Any]:
        """What each layer's value for one key goes in as: a dict where mappings meet, else a leaf."""
        if values[-1].tag == APPEND:
            return [*values[:-1], _appended(values)]
        start = len(values) - 1
        while start and merges_into_earlier(values[start]) and _is_mapping(values[start - 1]):
            start -= 1
        replaced, mappings = values[:start], values[start:]
        if not _is_mapping(mappings[0]):
            return values
        filled = [node for node in mappings if node.value] or mappings[-1:]
        origin = tagged(filled[0], OVERRIDE if replaced else mappings[0].tag)
        if len(filled) == 1:
            return [*values[:-1], origin]
        self._origins[path] = origin
        trees = [dict(node.value) for node in mappings]
        shared = {key for key, count in Counter(chain.from_iterable(trees)).items() if count > 1}
        holders = defaultdict(list)
        for tree in trees:
            for key in shared.intersection(tree):
                holders[key].append(tree)
        for key, sharing in holders.items():
            self._convert_key(sharing, (*path, key))
        # What is replaced only holds the key's position.
        return [*({} for _ in replaced), *(_with_runs(tree, shared) for tree in trees)]

    def _convert_key(self, trees: list[dict[Any, Any]], path: KeyPath) -> None:
        """Convert in place what these layers give one key. A key that is set again after `!reset` goes last."""
        key = path[-1]
        values = [tree[key] for tree in trees]
        start = max((at + 1 for at, node in enumerate(values[:-1]) if node.tag == RESET), default=0)
        for at, value in enumerate(self._convert(values, path)):
            if at < start:
                del trees[at][key]
            else:
                trees[at][key] = value

    def _to_node(self, merged: dict[str, Any], path: KeyPath) -> Node:
        items: dict[str, Node] = {}
        for key, item in merged.items():
            if type(item) is not int:
                items[key] = self._to_node(item, (*path, key))
            elif isinstance(leaf := self._leaves[item], Node):
                items[key] = leaf
            else:
                items.update(leaf)
        origin = self._origins[path]
        return Node(items, origin.source, origin.mark, origin.key_mark, origin.tag)


def _appended(values: list[Node]) -> Node:
    """The list that the last values, all tagged `!append`, leave."""
    start = len(values) - 1
    while start and values[start].tag == APPEND:
        start -= 1
    first = values[start]
    lists = values[start + 1 :] if _is_unset(first) else values[start:]
    joined = values[-1].holding([item for node in lists for item in node.value])
    joined.tag = APPEND if first.tag == APPEND else None
    return joined


def _without_bad_appends(layers: list[Node], faults: list[Diagnostic] | None) -> list[Node]:
    kept = dict(enumerate(layers))
    for layer, path, fault in list(_bad_appends(kept)):
        if faults is None:
            raise ComposerError([fault])
        faults.append(fault)
        if path:
            kept[layer] = _without_key(kept[layer], path)
        else:
            del kept[layer]
    return list(kept.values())


def _bad_appends(values: dict[int, Node], path: KeyPath = ()) -> Iterator[tuple[int, KeyPath, Diagnostic]]:
    """Each `!append` to what is no list, among the values that numbered layers give one key.

    This is not left to the merge, which never looks at what a later layer replaces.
    """
    earlier: Node | None = None
    replacements = 0
    meeting: defaultdict[tuple[int, str], dict[int, Node]] = defaultdict(dict)
    for layer, node in values.items():
        if node.tag == APPEND and earlier and type(earlier.value) is not list and not _is_unset(earlier):
            message = f"cannot append: the value set at {earlier.place} is {earlier.kind}, not a list"
            fault = Diagnostic(message, node.place, "set the whole list instead", code="cannot-append")
            yield layer, path, fault
            continue
        earlier = node
        if not merges_into_earlier(node):
            replacements += 1  # The keys from here on meet none of those before.
        if _is_mapping(node):
            for key, item in node.value.items():
                meeting[replacements, key][layer] = item
    for (_, key), inner in meeting.items():
        if len(inner) > 1:
            yield from _bad_appends(inner, (*path, key))


def _without_key(node: Node, path: KeyPath) -> Node:
    items = dict(node.value)
    if len(path) > 1:
        items[path[0]] = _without_key(items[path[0]], path[1:])
    else:
        del items[path[0]]
    return tagged(node.holding(items), node.tag)


def _with_runs(tree: dict[str, Any], shared: set[str]) -> dict[str, Any]:
    """The mapping with each run of its own keys as one leaf."""
    result: dict[str, Any] = {}
    for is_shared, run in groupby(tree, shared.__contains__):
        keys = list(run)
        if is_shared:
            result.update((key, tree[key]) for key in keys)
        else:
            result[keys[0]] = list(zip(keys, map(tree.get, keys), strict=True))
    return result


def _is_unset(node: Node) -> bool:
    return node.tag == RESET or node.value is None


def _is_mapping(node: Node) -> bool:
    return type(node.value) is dict and node.tag != RESET


def _without_tags(node: Node) -> Node | None:
    """The node less what `!reset` deletes, and with no tag left. One that has none is not copied."""
    if not _has_tag(node):
        return node
    value = node.value
    if node.tag == RESET:
        return None
    if type(value) is dict:
        value = {key: kept for key, item in value.items() if (kept := _without_tags(item))}
    elif type(value) is list:
        value = [kept for item in value if (kept := _without_tags(item))]
    return node.holding(value)


def _has_tag(node: Node) -> bool:
    pending = [node]
    for node in pending:
        if node.tag:
            return True
        if type(node.value) is dict:
            pending += node.value.values()
        elif type(node.value) is list:
            pending += node.value
    return False
