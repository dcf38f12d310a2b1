"""What `explain` knows about the word under the pointer, as Markdown."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from composer.config import Row
from composer.config.patches.fields import FIELDS
from composer.config.profiles import PROFILE_KEYS
from composer.diagnostics import Source, listed, printable, short_path
from composer.documents import TAGS, KeyPath, inline_text, join_path
from composer.documents.nodes import Position
from composer.lsp.analysis import Analysis
from composer.lsp.answers.mentions import mention_at, spot_at
from composer.lsp.reading.spans import Span, span_of_word
from composer.lsp.reading.spots import Spot
from composer.views.explain import ABSENT, Explained, explain
from composer.views.known_keys import declared_field

_LONGEST_VALUE = 200
_MOST_LINES = 12


class Hover(NamedTuple):
    span: Span
    text: str


def hover(analysis: Analysis, source: Source, position: Position) -> Hover | None:
    if (spot := spot_at(analysis, source, position)) is None:
        return None
    span = span_of_word(spot.word, source)
    if mention := mention_at(analysis, spot, position):
        span = mention.span
        path = ("config", *mention.path)
        parts = (
            _about_value(analysis, mention.row, path) if mention.path else _about_row(analysis, mention.row)
        )
    else:
        parts = _about_spot(analysis, spot)
    text = "\n\n".join(filter(None, parts))
    return Hover(span, text) if text else None


def _about_spot(analysis: Analysis, spot: Spot) -> Iterator[str]:
    field = str(spot.path[0])
    if spot.area == "profile":
        yield PROFILE_KEYS.get(field, "")
        return
    row = analysis.composition.by_id.get(spot.row_id or "")
    if spot.role == "code":
        yield from _about_row(analysis, row) if row else ()
    elif field == "config" and len(spot.path) > 1:
        yield from _about_key(analysis, spot)
        yield from _about_value(analysis, row, _down_to_list(spot.path), spot) if row else ()
    elif field in FIELDS:
        yield f"{_code(field)}: {FIELDS[field].description}"
        if row and field not in ("id", "name", "factory", "config"):
            yield from _about_value(analysis, row, (field,), spot)
    if spot.word.tag in TAGS:
        yield f"{_code(spot.word.tag)}: {TAGS[spot.word.tag]}"


def _about_row(analysis: Analysis, row: Row) -> Iterator[str]:
    what = "a group" if row.is_group else f"{'factory' if row.is_factory else 'plugin'} {_code(_name(row))}"
    yield f"{_code(row.id)}: {what}, inserted at {_code(row.place)}"
    if row.replaced_at:
        yield f"Replaced at {_code(row.replaced_at)}"
    if row.is_group:
        yield "Holds " + (listed([_code(child.id) for child in row.children]) or "no rows")
    if row.patched_by:
        yield "Patched by " + listed(list(map(_code, row.patched_by)))
    plan = analysis.plan
    if plan is None:
        yield from _about_value(analysis, row, ("disabled",))
    elif step := plan.steps.get(row.id):
        from composer.views.explain import row_wiring
        from composer.views.reference import summary_of

        reason = _prose(analysis.composition.secrets.scrub(step.reason))
        yield "**Runs**" if step.state == "ready" else f"**{step.state.capitalize()}**: {reason}"
        yield _bullets(list(map(_prose, row_wiring(plan, step))))
        yield summary_of(step)


def _about_key(analysis: Analysis, spot: Spot) -> Iterator[str]:
    """What the plugin declares of it. Where its code is not imported, the source still gives the type."""
    path = spot.path
    while isinstance(path[-1], int):
        path = path[:-1]
    if (step := analysis.step_of(spot)) is None:
        row = analysis.row_of(spot)
        field = declared_field(analysis.composition, row, path[1:]) if row and path[1:] else None
        if field and field.annotation:
            yield f"{_code(path[-1])}: {_code(ast.unparse(field.annotation))}"
        return
    from composer.views.reference import NO_DEFAULT, key_at

    if (key := key_at(step, path[1:])) is None:
        return
    facts = [_code(key.type), *(["required"] if key.required and not key.service else [])]
    if key.default is not NO_DEFAULT:
        facts.append(f"default {_value(analysis.composition.secrets.shown(step.row, path, key.default))}")
    yield f"{_code(key.key)}: {', '.join(facts)}"
    yield key.description


def _about_value(analysis: Analysis, row: Row, path: KeyPath, spot: Spot | None = None) -> Iterator[str]:
    """The final value with each layer that set it; for a mapping, the final values in it."""
    values = (
        []
        if row.is_group and path[0] == "config"
        else explain(row, analysis.plan, path, composition=analysis.composition)
    )
    if len(values) != 1:
        yield _bullets([_final(row, value) for value in sorted(values, key=lambda value: value.is_default)])
        return
    [value] = values
    yield _final(row, value)
    lines = []
    for layer in value.layers:
        verb = "deleted" if layer.value is ABSENT else "added" if layer.appends else "set"
        line = f"{verb} at {_code(layer.place)}" + (
            "" if layer.value is ABSENT else f": {_value(layer.value)}"
        )
        is_here = (
            spot
            and layer.place.source.path == spot.source.path
            and layer.place.line == spot.word.start.line + 1
        )
        if layer.is_overridden:
            line += " (**this one is overridden**)" if is_here else " (overridden)"
        lines.append(line)
    yield _bullets(lines)


def _final(row: Row, value: Explained) -> str:
    key = _code(join_path((row.id, *value.path[1:]) if value.path[0] == "config" else value.path))
    if value.value is ABSENT:
        return f"{key} {value.absence}"
    return f"{key} = {_value(value.value)}" + (" (default)" if value.is_default else "")


def _down_to_list(path: KeyPath) -> KeyPath:
    """A layer sets a list as a whole, and after `!append` an item's place in the file is not its place in the list."""
    return path[: next((at for at, key in enumerate(path) if isinstance(key, int)), len(path))]


def _name(row: Row) -> str:
    return short_path(Path(row.name)) if Path(row.name).is_absolute() else row.name


def _bullets(lines: list[str]) -> str:
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES:,} more"]
    return "\n".join(f"- {line}" for line in lines)


def _value(value: Any) -> str:
    text = inline_text(value)
    return _code(text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}...")


def _code(item: object) -> str:
    """A code span that no text of a file can break out of."""
    text = printable(str(item)).replace("\n", " ")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _prose(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>]", r"\\\g<0>", printable(text).replace("\n", " "))
