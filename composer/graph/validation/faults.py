"""Place each fault of a config in the YAML."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from composer.config import Row
from composer.config.expressions.evaluator import Evaluator
from composer.config.patches.fields import PATCHABLE
from composer.diagnostics import Diagnostic, suggest, warning
from composer.documents import KeyPath, Node, inline_text, join_path
from composer.graph.calls import Placeholder
from composer.graph.validation.keys import Record
from composer.graph.validation.respelling import Respelling, Written

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

    from composer.graph.validation.conversion import Converter


class ConfigFaults:
    """The faults of one row's config. The subject of each is a path within that config."""

    def __init__(self, row: Row, evaluator: Evaluator) -> None:
        self.row = row
        self.rows = evaluator.composition.by_id
        self.found: list[Diagnostic] = []
        self._evaluator = evaluator
        self._secrets = evaluator.composition.secrets

    @property
    def has_errors(self) -> bool:
        return bool(self.found) and any(found.severity == "error" for found in self.found)

    def convert(self, written: Written, converter: Converter) -> tuple[Any, Any]:
        """What pydantic makes of a value, or None; and the data that it was given. Notes each fault and secret."""
        from pydantic import ValidationError

        respelling = Respelling(written.node, converter.shape, written.path)
        for secret in respelling.secrets:
            self.mark_secret(secret)
        for record, unknown in respelling.unknown:
            self.unknown(record, unknown)
        for first, second in respelling.duplicates:
            self.duplicate(first, second)
        try:
            return converter.convert(respelling.data), respelling.data
        except ValidationError as error:
            self._rejected(error.errors(include_url=False), respelling)
            return None, respelling.data

    def mark_secret(self, written: Written) -> None:
        """No rule about names would hide this value, or those that it replaced."""
        for row in {self.row, self.rows.get(self.row.id, self.row)}:
            self._secrets.mark(row, ("config", *written.path), written.node.plain())

    def error(self, written: Written, problem: str, fix: str | None, code: str) -> None:
        # A value that only production has, as with `check --assume-env`, cannot be judged here.
        if written.node.place not in self._evaluator.assumed:
            message = f"{join_path((self.row.id, *written.path))}: {self._secrets.scrub(problem)}"
            self.found.append(
                Diagnostic(message, written.node.place, fix, code=code, subject=join_path(written.path))
            )

    def missing(self, path: KeyPath, around: Node) -> None:
        if around.place not in self._evaluator.assumed:
            unset = self._evaluator.unset(join_path((self.row.id, *path)), "is required", around.key_place)
            self.found.append(unset._replace(subject=join_path(path)))

    def unknown(self, record: Record, written: Written) -> None:
        path, node = written
        fix = suggest(str(path[-1]), [key.usual for key in record.keys]) or "delete it"
        if len(path) == 1 and path[0] in PATCHABLE and path[0] != "config":
            fix = f"`{path[0]}` is a field of the row: put it beside `config`, in a patch"
        message = f'unknown key "{join_path(path)}" in the config of "{self.row.id}"'
        found = Diagnostic(message, node.key_place, fix, code="unknown-key", subject=join_path(path))
        self.found.append(found if record.extra == "forbid" else found._replace(severity="warning"))

    def unbuilt_target(self, written: Written) -> None:
        key = join_path(written.path)
        message = f"{self.row.id}.{key} is not a name that a file spells out, so its mapping stays data"
        fix = "spell the name out, or tag the value that it refers to, as in `cls: !import package:Class`"
        self.found.append(warning(message, written.node.place, fix, code="unbuilt-target", subject=key))

    def duplicate(self, first: Written, second: Written) -> None:
        message = f'"{join_path(second.path)}" and "{join_path(first.path)}" are the same key'
        self.found.append(
            Diagnostic(
                message,
                second.node.key_place,
                "keep one of them",
                code="duplicate-key",
                subject=join_path(second.path),
            )
        )

    def _rejected(self, details: Iterable[ErrorDetails], respelling: Respelling) -> None:
        """Take pydantic's errors, one finding for each value however many members of a union refuse it."""
        grouped: dict[tuple[KeyPath, KeyPath], list[ErrorDetails]] = {}
        has_placeholders = holds_placeholder(respelling.data)
        for detail in details:
            at, lacking, is_in_union = _locate(detail, respelling)
            # A service or an object that is yet to be built has no value to judge.
            if has_placeholders and (is_in_union or isinstance(detail["input"], Placeholder)):
                continue
            grouped.setdefault((at, lacking), []).append(detail)
        # If a member of a union got into a value, it is no news that others take no such value at all.
        entered = {at[:depth] for at, lacking in grouped for depth in range(len(at) + bool(lacking))}
        for (at, lacking), alike in grouped.items():
            written = respelling.origin(at)
            assert written
            if lacking:
                self.missing((*written.path, *lacking), written.node)
            elif at not in entered or not all(_is_wrong_type(detail) for detail in alike):
                self._invalid(written, alike)

    def _invalid(self, written: Written, details: list[ErrorDetails]) -> None:
        texts = (detail["msg"].removeprefix("Value error, ").removeprefix("Input ") for detail in details)
        problem = ", or ".join(dict.fromkeys(texts))
        if isinstance(given := written.node.value, str | int | float | None):
            shown = self._secrets.shown(self.row, ("config", *written.path), given)
            problem += f" (got {inline_text(shown)[:80]})"
        is_object_wanted = given is not None and all(detail["type"] == "is_instance_of" for detail in details)
        fix = self._object_fix(given) if is_object_wanted else _fix(details, given)
        self.error(written, problem, fix, "invalid-value")

    def _object_fix(self, given: Any) -> str:
        if not self.row.is_factory:
            return (
                "name the object with `!import package:object`, or give the field a type that YAML can spell"
            )
        if isinstance(given, dict):
            return "add a `_target_` that names the class to build"
        if isinstance(given, str) and given in self.rows:
            return f"write `!service {given}`"
        return "give it with `!service NAME`, `!import package:object` or a `_target_`"


def holds_placeholder(data: Any) -> bool:
    if type(data) in (dict, list):
        return any(map(holds_placeholder, data.values() if type(data) is dict else data))
    return isinstance(data, Placeholder)


def _locate(detail: ErrorDetails, respelling: Respelling) -> tuple[KeyPath, KeyPath, bool]:
    """The value that an error is about, the key that it lacks if that is the error, and whether a union is on the way.

    pydantic's path also holds the names of a union's members.
    """
    at: KeyPath = ()
    rest: KeyPath = ()
    skipped = 0
    for key in detail["loc"]:
        rest = (*rest, key)
        # An `AliasPath` takes several keys to reach a value.
        start = next((n for n in range(len(rest)) if respelling.origin((*at, *rest[n:]))), None)
        if start is not None:
            at, rest, skipped = (*at, *rest[start:]), (), skipped + start
    if detail["type"] != "missing" or not rest:
        return at, (), bool(skipped or rest)
    record = respelling.records.get(at)
    for start in range(len(rest)):
        if record and (found := record.find_path(rest[start:])) and not found[1]:
            return at, (found[0].usual,), bool(skipped or start)
    return at, rest[-1:], True


def _is_wrong_type(detail: ErrorDetails) -> bool:
    return detail["type"] == "is_instance_of" or detail["type"].endswith("_type")


def _fix(details: list[ErrorDetails], given: Any) -> str:
    kinds = {detail["type"] for detail in details}
    is_split_at_colon = isinstance(given, dict) and len(given) == 1
    if "string_type" in kinds and (isinstance(given, int | float) or is_split_at_colon):
        fix = "quote it, so that YAML reads it as text"
        return f"""{fix}; a shell needs two pairs of quotes, as in 'ROW.KEY="007"'"""
    if kinds & {"list_type", "tuple_type", "set_type", "sequence_str"} and isinstance(given, str):
        return "put it in brackets: [value]"
    if given is None:
        return "give it a value, or write !reset to use the default"
    if kinds <= {"callable_type", "is_subclass_of", "is_type"}:
        return "name a class or function with `!import package:object`"
    return "correct the value, or delete the key to use the default"
