"""Evaluate the expressions in rows, after all layers are applied."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from composer.config.composition import Composition
from composer.config.expressions.calls import resolver_names
from composer.config.expressions.references import OPENING, WrittenPath, references, respelt
from composer.config.expressions.values import MISSING, Spot, is_absence, is_expression
from composer.config.rows import Row
from composer.diagnostics import ComposerError, Diagnostic, Place, is_secret, require_extra
from composer.documents import ImportRef, Js, KeyPath, Node
from composer.documents.reader import MAX_COPIED_VALUES, MAX_DEPTH

if TYPE_CHECKING:
    from composer.config.expressions.failures import Failures
    from composer.config.expressions.interpolation import Tree
    from composer.config.expressions.javascript import JavaScript

MAX_EXPRESSION_LENGTH = 200_000
MAX_COPIED_IN_ALL = 5 * MAX_COPIED_VALUES
_MAX_CHAIN = 40
_SHORTEST_TELLING = 6
"""A shorter text, such as `1` or `false`, may be in a result by chance."""
_OMITTED: Any = object()
_FLAGS = {"true": True, "1": True, "false": False, "0": False, "": False}
_DISABLED = (-1,)
"""The path of `disabled`: no key of the config, and beside them."""


class Evaluator:
    """Evaluates each expression once. A failure stays with its row and the rows that refer to it."""

    def __init__(
        self,
        composition: Composition,
        rows: Mapping[str, Row] | None = None,
        written_path: WrittenPath | None = None,
    ) -> None:
        """`rows` stand in for the composition's of those ids. With `written_path`, a key has all its spellings."""
        self.composition = composition
        self._written_path = written_path
        self._rows = composition.by_id | dict(rows) if rows else composition.by_id
        self.assumed: dict[Place, list[Diagnostic]] = {}
        """With `assume_env`, each expression that was left as it is written, and what it lacks."""
        self._values: dict[tuple[Row, KeyPath], Any] = {}
        self._open: list[Spot] = []
        self._sizes: dict[int, tuple[Any, int, int]] = {}
        self._copied_in_row = self._copied_in_all = self._longest_text = 0

    def config(self, row: Row) -> Any:
        """The row's config as plain data. Raises with every expression that fails."""
        if "config" not in row.fields:
            return {}
        self._copied_in_row = 0
        value = self._evaluate(row, (), row.config)
        return {} if value is None or value is _OMITTED else value

    def disabled(self, row: Row) -> bool:
        if (node := row.fields.get("disabled")) is None:
            return False
        self._copied_in_row = 0
        value = self._evaluate(row, _DISABLED, node)
        if value is None or value is _OMITTED:
            return False
        if (text := str(value).strip().lower()) not in _FLAGS:
            message = "`disabled` must be true, false, 1 or 0"
            raise ComposerError(
                message, node.place, "write true or false", code="invalid-field", subject="disabled"
            )
        return _FLAGS[text]

    def value(self, spot: Spot) -> Any:
        """One value, evaluated. The result is shared with all who ask for it."""
        if type(spot.node.value) in (dict, list):
            if (spot.row, spot.path) not in self._values:
                self._values[spot.row, spot.path] = self._evaluate(*spot)
            return self._values[spot.row, spot.path]
        value = self._evaluate(*spot)
        return None if value is _OMITTED else value

    def unset(self, key: str, problem: str, place: Place) -> Diagnostic:
        fix = self.composition.selection.advice("set", f"{key}=VALUE")
        return Diagnostic(f"{key} {problem}", place, fix, code="unset-value", subject=key)

    @cached_property
    def _environment(self) -> dict[str, str]:
        return self.composition.file_variables | dict(os.environ)

    @cached_property
    def _secret_variables(self) -> dict[str, str]:
        return {name: text for name, text in self._environment.items() if is_secret(name)}

    @cached_property
    def _javascript(self) -> JavaScript:
        from composer.config.expressions.javascript import JavaScript

        return JavaScript(self.composition.home, self._environment)

    @cached_property
    def _tree(self) -> Tree:
        from composer.config.expressions.interpolation import Tree

        return Tree(self.composition, self._rows, self.value)

    @cached_property
    def _failures(self) -> Failures:
        from composer.config.expressions.failures import Failures

        return Failures(self.composition, self._rows, self.value)

    def _evaluate(self, row: Row, path: KeyPath, node: Node) -> Any:
        value = node.value
        if type(value) is dict:
            return self._children(row, path, value.items())
        if type(value) is list:
            return list(self._children(row, path, enumerate(value)).values())
        if is_expression(value):
            return self._expression(Spot(row, path, node))
        if value == MISSING:
            raise ComposerError(
                [self.unset(str(Spot(row, path, node)), "is ??? and needs a value", node.place)]
            )
        return value[1:] if type(value) is str and value.lstrip("\\") == MISSING else value

    def _children(self, row: Row, path: KeyPath, children: Iterable[tuple[Any, Node]]) -> dict[Any, Any]:
        values = {}
        faults: list[Diagnostic] = []
        for key, child in children:
            try:
                value = self._evaluate(row, (*path, key), child)
                if key == "_target_" and type(child.value) is str and not is_expression(child.value):
                    value = ImportRef(value)  # Only what a file spells out may name code.
                if value is not _OMITTED:
                    values[key] = value
            except ComposerError as error:
                faults += error.diagnostics
        if faults:
            raise ComposerError(dict.fromkeys(faults))
        return values

    def _expression(self, spot: Spot) -> Any:
        key = (spot.row, spot.path)
        if key not in self._values:
            self._check_chain(spot)
            self._open.append(spot)
            spot = self._respelt(spot)
            try:
                self._values[key] = (
                    self._script(spot) if type(spot.node.value) is Js else self._interpolate(spot)
                )
            except ComposerError as error:
                is_assumed = self.composition.assume_env and is_absence(error)
                hidden = self._failures.wrong_name(spot) if is_assumed else None
                self._values[key] = hidden or error
            except RecursionError:
                message = "this expression nests too deeply"
                self._values[key] = ComposerError(message, spot.node.place, "simplify it", code="limit")
            finally:
                self._open.pop()
        if isinstance(value := self._values[key], ComposerError):
            if self.composition.assume_env and is_absence(value) and not self._open:
                self.assumed[spot.node.place] = value.diagnostics
                return False if spot.path == _DISABLED else spot.node.value
            raise ComposerError(value.diagnostics)
        return value

    def _respelt(self, spot: Spot) -> Spot:
        text = spot.node.value
        if self._written_path is None or type(text) is Js or len(text) > MAX_EXPRESSION_LENGTH:
            return spot
        text = respelt(text, spot.row, spot.path, self._rows, self._written_path)
        return spot._replace(node=spot.node.holding(text))

    def _check_chain(self, spot: Spot) -> None:
        if spot in self._open:
            chain = " -> ".join(map(str, [*self._open[self._open.index(spot) :], spot]))
            message = f"values refer to each other: {chain}"
            raise ComposerError(message, spot.node.place, "give one a plain value", code="reference-cycle")
        if len(self._open) >= _MAX_CHAIN:
            message = f"references lead through more than the limit of {_MAX_CHAIN} later values"
            raise ComposerError(message, spot.node.place, "refer to the last value directly", code="limit")

    def _script(self, spot: Spot) -> Any:
        text, place = str(spot.node.value), spot.node.place
        try:
            require_extra("js", "quickjs", "a !!js expression")
        except ComposerError as error:
            raise ComposerError([found._replace(place=place) for found in error.diagnostics]) from None
        value = self._javascript.evaluate(text, place)
        self.composition.secrets.add_derived([text, *self._note_variables(text, value)], value)
        self.composition.secrets.note(spot.row, ("config", *spot.path), value)
        return _OMITTED if value is None else value

    def _interpolate(self, spot: Spot) -> Any:
        from omegaconf.errors import OmegaConfBaseException

        from composer.config.expressions.resolvers import OWN_RESOLVERS, OwnResolvers

        text, place = spot.node.value, spot.node.place
        if len(text) > MAX_EXPRESSION_LENGTH:
            message = f"text with `${{` is longer than the limit of {MAX_EXPRESSION_LENGTH:,} characters"
            raise ComposerError(message, place, "keep the text in a file of its own", code="limit")
        found = list(references(text, spot.row, spot.path, self._rows))
        targets = [Spot(item.row, item.path, item.node) for item in found if item.row and item.node]
        # They are evaluated here, and not from within OmegaConf, where a long chain would fill the stack.
        for target in targets:
            if is_expression(target.node.value):
                self.value(target)
        openings = len(re.findall(OPENING, text))
        if openings * (self._longest_text >> 5) > MAX_COPIED_IN_ALL:
            raise _too_much(place)
        # Any resolver but our own may read any row.
        names, own = resolver_names(text), OwnResolvers(self.composition, place)
        is_foreseen = openings == len(found) + sum(name in OWN_RESOLVERS for name in names)
        try:
            value = self._tree.evaluate(spot, own, targets if is_foreseen else None)
        except (OmegaConfBaseException, SystemExit) as error:
            raise self._failures.explain(error, spot) from None
        self._charge(value, spot)
        if not is_foreseen:
            variables = self._note_variables(text, value)
            if any(map(self._tree.names.may_disguise, names)):
                read = [*own.read, *self._texts_in(targets)]
                self.composition.secrets.add_derived([text, *read, *variables.difference(read)], value)
        self._tree.remember(spot, value)
        self.composition.secrets.note(spot.row, ("config", *spot.path), value)
        return value

    def _note_variables(self, expression: str, value: Any) -> set[str]:
        """Other code than ours may read any variable. One that it names, or whose text it gives, counts as read.

        Returns the texts of those that are secret.
        """
        words, result = set(re.findall(r"\w+", expression)), str(value) if self._secret_variables else ""
        read = set()
        for name, text in self._secret_variables.items():
            if name in words or (len(text) >= _SHORTEST_TELLING and text in result):
                self.composition.secrets.add_variable(name, text)
                read.add(text)
        return read

    def _texts_in(self, targets: Iterable[Spot]) -> Iterator[str]:
        """Their scalars. An expression that is not evaluated yet has not been read either."""
        for row, start, top in targets:
            for path, node in top.walk(start):
                if type(node.value) not in (dict, list):
                    yield str(self._values.get((row, path), node.value))

    def _charge(self, value: Any, spot: Spot) -> None:
        size, depth = self._measure(value)
        self._copied_in_row += size
        if self._copied_in_row > MAX_COPIED_VALUES or depth + len(spot.path) > MAX_DEPTH:
            raise _too_much(spot.node.place)
        self._copied_in_all += size
        if self._copied_in_all > MAX_COPIED_IN_ALL and size > 1:
            message = f"the references of all rows expand past the limit of {MAX_COPIED_IN_ALL:,} values"
            raise ComposerError(message, spot.node.place, "share large data as a service", code="limit")
        if isinstance(value, str):
            self._longest_text = max(self._longest_text, len(value))

    def _measure(self, value: Any) -> tuple[int, int]:
        """Size and depth, counted as for a file. Shared data is measured once."""
        if type(value) not in (dict, list):
            return 1 + (len(value) >> 5 if isinstance(value, str) else 0), 0
        if id(value) not in self._sizes:
            parts = [self._measure(item) for item in (value.values() if type(value) is dict else value)]
            depth = 1 + max((depth for _, depth in parts), default=0)
            self._sizes[id(value)] = (value, 1 + sum(size for size, _ in parts), depth)
        return self._sizes[id(value)][1:]


def _too_much(place: Place) -> ComposerError:
    message = f"references expand past the limit of {MAX_COPIED_VALUES:,} values or {MAX_DEPTH} levels"
    return ComposerError(message, place, "do not nest references within references", code="limit")
