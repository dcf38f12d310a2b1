"""What an edit did, as data for a command or a page to show."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from composer.diagnostics import Diagnostic, new_findings
from composer.graph import Plan
from composer.views.diff import RowState, effects, row_states


class Forecast(NamedTuple):
    """What a plan says, without the plugins: it can come from another process."""

    states: dict[str, RowState]
    diagnostics: list[Diagnostic]

    @classmethod
    def of(cls, plan: Plan) -> Forecast:
        return cls(row_states(plan.steps), plan.findings)

    def new_since(self, before: Forecast) -> list[Diagnostic]:
        return new_findings(before.diagnostics, self.diagnostics)


@dataclass(slots=True)
class Outcome:
    files: list[Path] = field(default_factory=list)
    """The files that were written. It is empty if all was already as asked."""
    started: list[str] = field(default_factory=list)
    stopped: dict[str, str] = field(default_factory=dict)
    """The rows that no longer run, and why."""
    overridden: list[Diagnostic] = field(default_factory=list)
    """Each later layer that keeps the edit from taking effect."""
    findings: list[Diagnostic] = field(default_factory=list)
    """What is newly wrong, what is still wrong in the written files, and other remarks."""
    replaced: list[str] = field(default_factory=list)
    """Packages with a new version. A running program keeps the modules that it has imported from the old."""

    @classmethod
    def between(cls, before: Forecast, after: Forecast, files: list[Path]) -> Outcome:
        changed = effects(before.states, after.states)
        stopped = {row: now.reason for row, now in changed.stopped.items()}
        nearby = [found for found in after.diagnostics if found.place and found.place.source.path in files]
        findings = list(dict.fromkeys([*after.new_since(before), *nearby]))
        return cls(files, changed.started, stopped, findings=findings)
