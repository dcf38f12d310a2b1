"""Go to a definition, and find the references to a row."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from composer.config import Composition, Row
from composer.config.layers import find_patch
from composer.config.locations import PATCH_FILE, PROFILE_FILE, patches_in, shipped_profiles
from composer.config.profiles import profile_folder
from composer.config.secrets.modules import Definition
from composer.diagnostics import ComposerError, Place, Source
from composer.documents import read_source
from composer.documents.nodes import Position
from composer.lsp.analysis import Analysis
from composer.lsp.answers.mentions import mention_at, mentions, spot_at
from composer.lsp.reading.cursor import Cursor
from composer.lsp.reading.outline import read_outline
from composer.lsp.reading.spans import Span, span_at
from composer.lsp.reading.spots import Spot, spot_of
from composer.views.known_keys import declared_field


class References(NamedTuple):
    declaration: Span | None
    uses: list[Span]


def definition(analysis: Analysis, source: Source, position: Position) -> Span | None:
    if (spot := spot_at(analysis, source, position)) is None:
        return None
    if spot.area == "profile":
        file = _named_file(analysis.composition, spot) if spot.role == "value" else None
        return _line_of(file, 1) if file else None
    if spot.role in ("code", "key", "target") or (spot.role == "row" and spot.area == "row"):
        found = _imported_source(analysis, spot) or _declared_source(analysis, spot)
        return _line_of(*found) if found else None
    if (mention := mention_at(analysis, spot, position)) is None:
        return None
    return span_at(
        mention.row.config.closest(mention.path).key_place if mention.path else _place(mention.row)
    )


def references(analysis: Analysis, source: Source, position: Position) -> References | None:
    """The words that mention the row, in this profile and those beside it, and the rows that it serves."""
    if (spot := spot_at(analysis, source, position)) is None:
        return None
    mention = mention_at(analysis, spot, position)
    if not (row := mention.row if mention else analysis.composition.by_id.get(spot.row_id or "")):
        return None
    uses: dict[Span, None] = {}
    naming_rows = set()
    for other in _spots(analysis, source):
        for found in mentions(analysis, other):
            if found.row is row:
                uses[found.span] = None
                if other.role == "service":
                    naming_rows.add(other.row_id)
    for step in analysis.plan.steps.values() if analysis.plan else ():
        is_served = any(provider.id == row.id for provider in step.needs.values())
        if is_served and step.id not in naming_rows and (span := span_at(_place(step.row))):
            uses[span] = None
    declaration = span_at(_place(row))
    return References(declaration, [span for span in uses if not declaration or span[:3] != declaration[:3]])


def _place(row: Row) -> Place:
    return row.node.closest(["id"]).place


def _spots(analysis: Analysis, current: Source) -> Iterator[Spot]:
    composition = analysis.composition
    root = composition.project or composition.home
    beside = [*sorted(root.glob(f"profiles/*/{PATCH_FILE}")), *patches_in([root / "patches"]).values()]
    for path in dict.fromkeys([*(layer.path for layer in composition.layers), *beside]):
        with suppress(ComposerError):
            source = current if path == current.path else read_source(path, draft=analysis.drafts.get(path))
            words, data = read_outline(source.text)
            yield from filter(None, (spot_of(Cursor(word, data), source, composition) for word in words))


def _imported_source(analysis: Analysis, spot: Spot) -> tuple[Path, int] | None:
    if (step := analysis.step_of(spot)) is None:
        return None
    from composer.views.reference import key_at, source_of, target_source

    if spot.role == "target":
        return target_source(step, spot.path[1:])
    if spot.role == "key":
        return key.source if (key := key_at(step, spot.path[1:])) else None
    return source_of(step)


def _declared_source(analysis: Analysis, spot: Spot) -> tuple[Path, int] | None:
    """Read from the Python files, for a plugin that may not be imported or that fails when it is."""
    composition, row = analysis.composition, analysis.row_of(spot)
    if row is None or row.is_group or composition.is_dsh:
        return None
    if spot.role == "key":
        if (field := declared_field(composition, row, spot.path[1:])) is None:
            return None
        return field.owner.module.path, getattr(field.annotation or field.owner.node, "lineno", 1)
    declarations = composition.secrets.declarations
    module, names = declarations.locate(spot.word.text if spot.role == "target" else row.name)
    for found in declarations.modules.resolve(module, names or ["apply"]):
        if isinstance(found, Definition):
            return found.module.path, getattr(found.node, "lineno", 1)
    return (module.path, 1) if module else None


def _named_file(composition: Composition, spot: Spot) -> Path | None:
    """The file behind a name in a profile.yml."""
    name, place = spot.word.text, Place(spot.source, spot.word.start.line + 1, spot.word.start.column + 1)
    assert spot.source.path
    if spot.path[0] == "extends":
        folder = profile_folder(name, composition.home, spot.source.path.parent, composition.project)
        folders = [folder, *filter(None, [shipped_profiles().get(name)])]
        files = (each / file for each in folders for file in (PROFILE_FILE, PATCH_FILE))
        return next((file for file in files if file.is_file() and file != spot.source.path), None)
    if spot.path[0] == "patches":
        with suppress(ComposerError):
            return find_patch("profile", name, composition.project, (), place).path
    for layer in composition.layers:
        if (named := layer.named_at) and (named.source.path, *named[1:]) == (spot.source.path, *place[1:]):
            return layer.path
    return None


def _line_of(path: Path, number: int) -> Span | None:
    """The start of a line's text."""
    try:
        line = next(iter(read_source(path).lines[number - 1 :]), "")
    except ComposerError:
        return None
    start = len(line) - len(line.lstrip())
    return Span(path, number - 1, start, start, line)
