"""Have OmegaConf evaluate `${...}`, one expression at a time.

It is given a tree of row id to config, which grows as expressions need more rows. In it, every expression but the one
at hand is a stand-in that asks the evaluator. So each is evaluated once, and a failure keeps its own place.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from omegaconf import Container, DictConfig, OmegaConf

from composer.config.composition import Composition
from composer.config.expressions.references import OPENING
from composer.config.expressions.registry import ResolverNames, evaluating
from composer.config.expressions.resolvers import OwnResolvers
from composer.config.expressions.values import MISSING, Spot, is_expression
from composer.config.rows import Row
from composer.documents import KeyPath

_PIECE = r"""(\$\{[^${}'"]*\})"""
"""A `${...}` with no other within it."""
_PLAIN_REFERENCE = r"\$\{(\.*)(\w[\w-]*(?:\.[\w-]+|\[\d+\])*)\}"
_DEPENDS_ON_PLACE = r"\$\{\s*(?:\.|file\s*:)"
_NOT_FOUND = object()


class Tree:
    def __init__(
        self, composition: Composition, rows: Mapping[str, Row], evaluate: Callable[[Spot], Any]
    ) -> None:
        self.names = ResolverNames(composition)
        self._by_id = rows
        self._evaluate = evaluate
        self._root = DictConfig({}, flags={"allow_objects": True})
        self._containers: dict[tuple[Row, KeyPath], Any] = {}
        self._spots: dict[int, Spot] = {}
        """Where each container, by its `id`, was written."""
        self._stand_ins: dict[str, Callable[[], Any]] = {}
        self._prefix = f"v{os.urandom(8).hex()}_"
        """It starts the name of each stand-in, so that no text from outside can pass for one."""
        self._texts: dict[tuple[Row, KeyPath], str] = {}
        """The stand-in of each expression."""
        self._results: dict[tuple[Row, KeyPath], Any] = {}
        """The simple results so far."""
        self._pieces: dict[str, Any] = {}
        """The simple values of the pieces that mean the same everywhere."""
        self._has_every_row = False
        self._keys: dict[Row, str] = {}
        """The rows that are in the tree, and their keys."""

    def evaluate(self, spot: Spot, resolvers: OwnResolvers, reads: Iterable[Spot] | None) -> Any:
        """The value of a `${...}` text. `reads` are the values that it refers to, or None if that may be any.

        Raises `ComposerError` if a value that it needs fails, and else OmegaConf's own errors.
        """
        if reads is None:
            self._offer_every_row()
            return self._parsed(spot.node.value, spot, resolvers, in_tree=True)
        for target in reads:
            self._add(target.row)
            self._drop_stand_in(target)
        return self._in_pieces(spot, resolvers)

    def remember(self, spot: Spot, value: Any) -> None:
        if _is_literal(value):
            self._results[spot.row, spot.path] = value

    def _in_pieces(self, spot: Spot, resolvers: OwnResolvers) -> Any:
        """OmegaConf's parser is slow, and most pieces of a text are plain references or have been seen before."""
        text = spot.node.value
        parts = re.split(_PIECE, text)
        between, pieces = parts[::2], parts[1::2]
        if "\\" not in text and not any("${" in part for part in between):
            values = [self._piece(piece, spot, resolvers) for piece in pieces]
            if between == ["", ""]:
                return values[0]
            parts[1::2] = map(str, values)
            if _is_literal(joined := "".join(parts)):
                return joined
        return self._parsed(text, spot, resolvers)

    def _piece(self, piece: str, spot: Spot, resolvers: OwnResolvers) -> Any:
        if piece in self._pieces:
            return self._pieces[piece]
        if (value := self._selected(piece, spot, resolvers)) is _NOT_FOUND:
            value = self._parsed(piece, spot, resolvers)
        if _is_literal(value) and not re.match(_DEPENDS_ON_PLACE, piece):
            self._pieces[piece] = value
        return value

    def _selected(self, piece: str, spot: Spot, resolvers: OwnResolvers) -> Any:
        """What a plain reference leads to, if anything. `select` finds that without the parser."""
        if not (reference := re.fullmatch(_PLAIN_REFERENCE, piece)):
            return _NOT_FOUND
        dots, path = reference.groups()
        if dots and (spot.row, spot.path) not in self._texts:
            return _NOT_FOUND
        start = self._holder(spot)[0] if dots else self._root
        with evaluating(self.names, resolvers, self._ask):
            return self._to_data(
                OmegaConf.select(start, dots + path, default=_NOT_FOUND, throw_on_missing=True)
            )

    def _parsed(self, text: str, spot: Spot, resolvers: OwnResolvers, in_tree: bool = False) -> Any:
        # Only a relative reference depends on where its expression stands.
        is_relative = in_tree or re.search(rf"{OPENING}\.", text) is not None
        holder, key, put_back = self._seat(spot, in_tree=is_relative)

        def ask(name: str) -> Any:
            put_back()  # So that a value which leads back here is seen as a cycle.
            return self._ask(name)

        with evaluating(self.names, resolvers, ask):
            try:
                holder[key] = self.names.applied_to(text)
                value = holder[key]
            finally:
                put_back()
            return self._to_data(value)

    def _drop_stand_in(self, spot: Spot) -> None:
        """A simple result takes the place of its stand-in, which OmegaConf would parse at each use."""
        where = (spot.row, spot.path)
        if where in self._results and where in self._texts:
            del self._texts[where]
            holder, key = self._holder(spot)
            holder[key] = self._results[where]

    def _seat(self, spot: Spot, in_tree: bool) -> tuple[Any, Any, Callable[[], None]]:
        """The container and key under which an expression is evaluated, and how to undo that."""
        if in_tree:
            self._add(spot.row)
        if in_tree and (stand_in := self._texts.get((spot.row, spot.path))):
            holder, key = self._holder(spot)
            return holder, key, partial(holder.__setitem__, key, stand_in)
        # `disabled` is no part of the config, and stands beside its keys.
        config = self._containers.get((spot.row, ())) if in_tree else None
        holder = config if isinstance(config, DictConfig) else DictConfig({}, parent=self._root)
        return holder, "(field)", lambda: _discard(holder, "(field)")

    def _holder(self, spot: Spot) -> tuple[Any, Any]:
        if not spot.path:
            return self._root, self._keys[spot.row]
        return self._containers[spot.row, spot.path[:-1]], spot.path[-1]

    def _offer_every_row(self) -> None:
        if not self._has_every_row:
            self._has_every_row = True
            for row_id, row in self._by_id.items():
                if row not in self._keys:
                    self._root[row_id] = self._stand_in(partial(self._config_of, row))

    def _config_of(self, row: Row) -> Any:
        self._add(row)
        return self._root[self._keys[row]]

    def _add(self, row: Row) -> None:
        if row not in self._keys:
            # An edit is tried on a copy of its row, which others must not refer to.
            is_copy = self._by_id.get(row.id) is not row
            key = self._keys[row] = f"{row.id} (copy {len(self._keys)})" if is_copy else row.id
            top = Spot(row, (), row.config)
            self._root[key] = {} if row.config.value is None else self._written(top)
            self._index(self._root, key, top)

    def _written(self, spot: Spot) -> Any:
        value = spot.node.value
        if type(value) is dict:
            return {inner.path[-1]: self._written(inner) for inner in spot.children()}
        if type(value) is list:
            return [self._written(inner) for inner in spot.children()]
        if (spot.row, spot.path) in self._results:
            return self._results[spot.row, spot.path]
        if is_expression(value):
            value = self._texts[spot.row, spot.path] = self._stand_in(partial(self._asked_for, spot))
        return value

    def _asked_for(self, spot: Spot) -> Any:
        value = self._evaluate(spot)
        self._drop_stand_in(spot)
        return self._given(value)

    def _index(self, holder: Any, key: str | int, spot: Spot) -> None:
        if type(spot.node.value) in (dict, list):
            container = self._containers[spot.row, spot.path] = holder[key]
            self._spots[id(container)] = spot
            for inner in spot.children():
                self._index(container, inner.path[-1], inner)

    def _stand_in(self, compute: Callable[[], Any]) -> str:
        name = f"{self._prefix}{len(self._stand_ins)}"
        self._stand_ins[name] = compute
        return f"${{composer.value:{name}}}"

    def _given(self, data: Any) -> Any:
        """Evaluated data as OmegaConf must get it from a resolver, so that no text in it is evaluated again."""

        def guarded(item: Any) -> Any:
            if type(item) is dict:
                return {key: guarded(inner) for key, inner in item.items()}
            if type(item) is list:
                return list(map(guarded, item))
            return item if _is_literal(item) else self._stand_in(lambda: self._given(item))

        if type(data) in (dict, list):
            return OmegaConf.create(guarded(data), parent=self._root)
        return "\\" + data if type(data) is str and data.lstrip("\\") == MISSING else data

    def _to_data(self, value: Any) -> Any:
        if isinstance(value, Container):
            if spot := self._spots.get(id(value)):
                return self._evaluate(spot)
            value = {key: value[key] for key in value} if isinstance(value, DictConfig) else list(value)
        if type(value) is dict:
            return {key: self._to_data(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self._to_data, value))
        if isinstance(value, str) and value.lstrip("\\") == MISSING:
            return str(value)  # OmegaConf has a type of its own for these.
        if type(value) is str and self._prefix in value:
            return self._without_stand_ins(value)
        return value

    def _without_stand_ins(self, text: str) -> Any:
        """A resolver may copy a mapping without evaluating it, and a mapping may be turned into text."""
        pattern = rf"\$\{{composer\.value:({self._prefix}\d+)\}}"
        if whole := re.fullmatch(pattern, text):
            return self._to_data(self._ask(whole[1]))

        def spelt(found: re.Match[str]) -> str:
            quote, name = found.groups()
            value = self._to_data(self._ask(name))
            return repr(value) if quote else str(value)

        return re.sub(rf"('?){pattern}\1", spelt, text)

    def _ask(self, name: str) -> Any:
        return self._stand_ins[name]()


def _is_literal(value: Any) -> bool:
    """Whether OmegaConf would give the value back as it is."""
    if isinstance(value, str):
        return "${" not in value and not value.endswith(MISSING)
    return value is None or isinstance(value, int | float)


def _discard(holder: DictConfig, key: str) -> None:
    if key in holder.keys():  # noqa: SIM118  # Plain `in` would evaluate it.
        del holder[key]
