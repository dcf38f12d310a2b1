"""One profile as the editor's buffers have it: its composition and, where plugins may be imported, its plan."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from composer.config import Composition, Row, Selection
from composer.config.locations import folder_names
from composer.config.patches.fields import split_plugin_name
from composer.diagnostics import ComposerError, Diagnostic, Source
from composer.documents import parse
from composer.documents.nodes import Position
from composer.lsp.answers.findings import Finding, findings_of, overridden_values
from composer.lsp.stamps import Stamp, stamps
from composer.shipped import SHIPPED

if TYPE_CHECKING:
    from composer.graph import Plan, Step
    from composer.lsp.reading.spots import Spot

_MOST_BROKEN_LINES = 5


class Analysis:
    def __init__(self, composition: Composition, drafts: dict[Path, str], *, imports: bool) -> None:
        self.composition = composition
        self.drafts = drafts
        self.plan: Plan | None = None
        if imports and not composition.is_dsh:
            from composer.graph import Plan

            self.plan = Plan(composition)

    @property
    def enabled_code(self) -> set[str]:
        """The plugins and factories that a plan may import."""
        rows = self.composition.by_id.values()
        return {row.name for row in rows if not any(each.get("disabled") is True for each in row.lineage())}

    def row_of(self, spot: Spot) -> Row | None:
        """The row that a spot is in or patches. If it is half-typed or replaced, a bare row of its plugin."""
        row = self.composition.by_id.get(spot.row_id or "")
        if spot.code is None or spot.source.path is None or self.composition.is_dsh:
            return row
        # Beside the file, since paths are relative to it.
        scratch = spot.source.path.with_name(".unsaved.yml")
        bare = Composition(
            self.composition.selection._replace(profile=str(scratch), patches=()),
            drafts={
                scratch: json.dumps([{"id": spot.row_id, spot.code[0]: spot.code[1]}], ensure_ascii=False)
            },
        )
        typed = next(iter(bare.rows), None)
        return row if row and typed and row.name == typed.name else typed

    def step_of(self, spot: Spot) -> Step | None:
        """That row's step, with its code loaded. None where that would import code that the user has switched off."""
        row = self.row_of(spot)
        if self.plan is None or row is None or row.is_group:
            return None
        step = self.plan.steps.get(row.id)
        if step and step.state != "disabled" and row is self.composition.by_id.get(row.id):
            return step
        if row.name not in SHIPPED.plugins and self._is_switched_off(row, step, spot):
            return None
        return self.plan.check_row(row)

    def _is_switched_off(self, row: Row, step: Step | None, spot: Spot) -> bool:
        """Whether it is disabled, removed or replaced. An import that hangs or crashes is one reason for that."""
        if step is None:
            return row.id in self.composition.removed or spot.entry.get("disabled", "false") != "false"
        names = (past.at([field]) for past in step.row.history for field in ("name", "factory"))
        return step.state == "disabled" or any(name and name.value == row.name for name in names)


class Report(NamedTuple):
    findings: list[Finding]
    inputs: dict[Path, Stamp]
    """The files that it depends on, as they were on disk."""


class Check(NamedTuple):
    selection: Selection
    drafts: dict[Path, str]
    assumes_env: bool = False

    def run(self, previous: Analysis | None, *, imports: bool) -> tuple[Analysis, Report]:
        """While a buffer does not parse, only that is reported, and the last analysis goes on answering.

        Without that file's rows, everything that mentions them would look wrong too.
        """
        composition = Composition(self.selection, drafts=self.drafts, audit=True, assume_env=self.assumes_env)
        inputs = stamps(
            [*composition.inputs, *(_searched_folders(composition) if composition.errors else ())]
        )
        if faults := _syntax_faults(composition, self.drafts):
            analysis = previous or self._without_broken_lines(faults, imports)
            return analysis, Report(list(findings_of(faults, self.drafts)), inputs)
        analysis = Analysis(composition, self.drafts, imports=imports)
        inputs |= stamps(_awaited_files(analysis.plan) if analysis.plan else ())
        diagnostics = analysis.plan.findings if analysis.plan else composition.diagnostics
        # A plan's rows have each key in one spelling, so `page_size` is seen to override `pageSize`.
        rows = (
            [step.row for step in analysis.plan.steps.values()]
            if analysis.plan
            else composition.by_id.values()
        )
        findings = [*findings_of(diagnostics, self.drafts), *overridden_values(rows, self.drafts)]
        return analysis, Report(findings, inputs)

    def _without_broken_lines(self, faults: list[Diagnostic], imports: bool) -> Analysis:
        """What can be known of a file that was broken from the start."""
        drafts = dict(self.drafts)
        for _ in range(_MOST_BROKEN_LINES):
            for fault in faults:
                if (place := fault.place) and place.source.path:
                    lines = place.source.lines
                    drafts[place.source.path] = "\n".join(
                        [*lines[: place.line - 1], "", *lines[place.line :]]
                    )
            composition = Composition(self.selection, drafts=drafts)
            if not (faults := _syntax_faults(composition, drafts)):
                break
        return Analysis(composition, self.drafts, imports=imports)


def _searched_folders(composition: Composition) -> Iterator[Path]:
    """Where a profile, overlay or bundle that is missing may yet be written. A new file changes its folder."""
    roots = filter(None, (composition.project, composition.home))
    named = [root / name for root in roots for name in ("profiles", "patches")]
    for folder in (*named, *(file.parent for file in composition.profile.files)):
        yield folder
        yield from (folder / name for name in folder_names(folder))


def _awaited_files(plan: Plan) -> Iterator[Path]:
    """Where the code of each row that could not be loaded may yet be written."""
    for step in plan.steps.values():
        if step.state == "failed" and step.definition is None:
            module, _ = split_plugin_name(step.row.name)
            if Path(module).is_absolute():
                yield Path(module)
                continue
            parts = module.split(".")
            for folder in plan.composition.import_folders:
                for count in range(1, len(parts) + 1):
                    yield folder.joinpath(*parts[: count - 1], f"{parts[count - 1]}.py")
                    yield folder.joinpath(*parts[:count], "__init__.py")


def _syntax_faults(composition: Composition, drafts: dict[Path, str]) -> list[Diagnostic]:
    faults = []
    for source in {error.place.source for error in composition.errors if error.place}:
        if source.path in drafts:
            try:
                parse(source, dsh=composition.is_dsh)
            except ComposerError as error:
                faults += error.diagnostics
    return faults


Feature = Callable[[Analysis, Source, Position], Any]


class Question(NamedTuple):
    feature: Feature
    selection: Selection
    source: Source
    position: Position

    def answer(self, analysis: Analysis) -> Any:
        return self.feature(analysis, self.source, self.position)
