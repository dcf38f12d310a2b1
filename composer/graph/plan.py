"""Decide which rows run, in what order and with what config. Checks and boots read the same plan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from composer.collector import collector_paused
from composer.config import Composition, Row
from composer.config.expressions.evaluator import Evaluator
from composer.config.importable import importable
from composer.diagnostics import ComposerError, Diagnostic
from composer.documents import KeyPath
from composer.graph.checks import run_check
from composer.graph.loading.finder import CODE_FAILURES, Finder
from composer.graph.preparing import Preparer
from composer.graph.services import BUILT_IN, service_name
from composer.graph.step import Step
from composer.graph.validation.layers import Spellings
from composer.graph.wiring import Wiring
from composer.graph.wiring.injection import Injector
from composer.graph.wiring.naming import TOP_LEVEL, Surroundings, unused_renames
from composer.graph.wiring.providers import Providers


class Plan:
    """Building one raises nothing: a broken row is a step that is not `ready`, with its diagnostics.

    `given` are services that the program brings. The rows that would provide them do not run.
    """

    @collector_paused()
    def __init__(self, composition: Composition, given: Mapping[str, Any] | None = None) -> None:
        if composition.is_dsh:
            fix = "composer only inspects it: use dump-config, check, explain or diff"
            raise ComposerError(
                "a dsh profile's plugins are JavaScript, and run only in dsh", fix=fix, code="dsh-profile"
            )
        self.composition = composition
        self.given = {service_name(name): service for name, service in (given or {}).items()}
        self.steps: dict[str, Step] = {}
        """One for each row that is not a group, in row order."""
        self.diagnostics: list[Diagnostic] = []
        install = "install its package"
        if not composition.selection.program:
            install += " with `composer plugin add`"
        self._finder = Finder(composition.import_folders, install)
        self._surroundings: dict[str, Surroundings] = {}
        self._spellings: dict[Row, Spellings] = {}
        with self._finder:
            self._load_rows()
            self._providers = Providers(self)
            self._injector = Injector(self._providers, self.evaluator)
            self._configure_rows()
        for step in self.steps.values():
            if step.faults and any(fault.cause for fault in step.faults):
                step.scrub()
        self._wiring = Wiring(self.steps, self._providers)
        self.providers: dict[str, Step] = self._providers.enabled
        """The enabled row that each service belongs to, whether it can run or not."""
        self.order: list[Step] = self._wiring.order
        """The ready steps, providers first."""
        self.diagnostics += self._wiring.diagnostics

    @property
    def findings(self) -> list[Diagnostic]:
        """The composition's diagnostics and the plan's, errors first."""
        return sorted(self.composition.diagnostics + self.diagnostics, key=lambda found: found.severity)

    @property
    def launch_findings(self) -> list[Diagnostic]:
        """Why a launch would fail although no row is broken."""
        found = [
            Diagnostic(
                f'the required row "{step.id}" is shadowed',
                step.row.place,
                "disable one of the two providers, or rename its service with `provides`",
                row=step.id,
                code="required-row",
            )
            for step in self.steps.values()
            if step.state == "shadowed" and step.required and not step.is_stood_in_for
        ]
        if not self.composition.errors and all(step.state == "disabled" for step in self.steps.values()):
            found.append(self._nothing_to_run())
        return found

    @property
    def source_files(self) -> list[Path]:
        """The Python files that rows name, and those beside them that they have imported so far."""
        return self._finder.source_files

    def importable(self) -> AbstractContextManager[None]:
        """While this is open, the rows' code can import from the profile's folders."""
        return importable(self._finder.folders)

    def owner(self, service: str) -> Step | None:
        """The row that provides a service, or that would if it ran."""
        return self._providers.owner(service)

    def served_by(self, service: str) -> str:
        if service in self.given:
            return "given by the program"
        if service in BUILT_IN:
            return "served by the runtime"
        if provider := self.owner(service):
            return f"served by {provider.id}" + (
                "" if provider.state == "ready" else f", which is {provider.state}"
            )
        return "no provider"

    def declared_type(self, service: str) -> Any:
        """The type that a service's factory or plugin declares for it, else `Any`."""
        return self._injector.types.of(service)

    def services_visible_to(self, step: Step) -> list[str]:
        """The names that may follow `!service` in a row."""
        return [
            name for name, service in self._providers.visible_to(step).items() if service not in step.provides
        ]

    def blocked_by(self, failed: Iterable[str]) -> dict[str, list[Step]]:
        """For each of these rows, the steps that cannot start once it has failed. No step is listed twice."""
        blocked: dict[str, list[Step]] = {row_id: [] for row_id in failed}
        taken = set(blocked)
        for row_id in blocked:
            consumers = self._wiring.consumers[self.steps[row_id]]
            blocked[row_id] = self._wiring.with_consumers(consumers, taken)
            taken.update(step.id for step in blocked[row_id])
        return blocked

    def check_row(self, row: Row) -> Step:
        """Load and validate one row by itself, even a disabled one. The faults are in the step."""
        around = self._surroundings.get(row.id, TOP_LEVEL)
        step = Step(row, len(self.steps), self, around.isolated)
        with self._finder:
            self._preparer.load(step)
            if step.definition is not None:
                step.row = self._preparer.spellings(step).row
            evaluator = Evaluator(self.composition, {**self._respelt, row.id: step.row}, self._written_path)
            self._preparer.configure(step, around, evaluator)
        return step

    def spellings(self, row: Row) -> Spellings:
        """The keys of a row's config. A disabled row's code is imported for this."""
        if row not in self._spellings:
            step = self.steps.get(row.id)
            with self._finder:
                if not (step and step.row is row and step.definition is not None):
                    step = Step(row, 0, self, {})
                    if not row.is_group:
                        self._preparer.load(step)
                self._spellings[row] = self._preparer.spellings(step)
        return self._spellings[row]

    def find(self, name: str) -> Any:
        """The object that an `!import` would give for this name, or None."""
        with self._finder, suppress(*CODE_FAILURES):
            return self._finder.find(name)
        return None

    def key_path(self, row: Row, path: Iterable[str | int]) -> KeyPath:
        """The one spelling of a path in a row's config, whichever of its spellings and aliases was typed."""
        return self.spellings(row).usual(tuple(path))

    def _written_path(self, row: Row, path: KeyPath) -> KeyPath:
        """A reference must not import the code of a row that is disabled, or that may turn out to be."""
        if step := self.steps.get(row.id):
            is_enabled = step.definition is not None
        else:
            is_enabled = not any(outer.get("disabled") for outer in row.lineage())
        return self.spellings(row).written(path) if is_enabled else path

    def _load_rows(self) -> None:
        self._preparer = Preparer(self._finder)
        self._respelt: dict[str, Row] = {}
        while True:
            self.evaluator = Evaluator(self.composition, self._respelt, self._written_path)
            self.steps.clear()
            self.diagnostics.clear()
            for row in self.composition.rows:
                self._visit(row, None, TOP_LEVEL)
            # Expressions, also those of `disabled`, must see the merged value of a key that layers spell differently.
            mixed = {
                step.id: row
                for step in self.steps.values()
                if len(step.row.history) > 1 and step.definition is not None and step.id not in self._respelt
                if (row := self._preparer.spellings(step).row) is not step.row
            }
            if not mixed:
                return
            self._respelt |= mixed

    def _visit(self, row: Row, group: Step | None, around: Surroundings) -> None:
        row = self._respelt.get(row.id, row)
        step = Step(row, len(self.steps), self, around.isolated)
        if group and group.state != "ready":
            step.stop(group.state, group.reason)
        elif "disabled" in row.fields:
            self._switch(step)
        if row.is_group:
            self.diagnostics += step.faults
            within = around.within(row)
            for child in row.children:
                self._visit(child, step, within)
            return
        self.steps[row.id] = step
        self._surroundings[row.id] = around
        if step.state == "ready":
            self._preparer.load(step)

    def _switch(self, step: Step) -> None:
        row = step.row
        try:
            if self.evaluator.disabled(row):
                subject = f'its group "{row.id}"' if row.is_group else "it"
                step.stop("disabled", f"{subject} is disabled at {row.fields['disabled'].place}")
        except ComposerError as error:
            step.report(error.diagnostics)

    def _configure_rows(self) -> None:
        enabled = [
            step for step in self.steps.values() if step.state != "disabled" and not step.is_stood_in_for
        ]
        for step in enabled:
            around = self._surroundings[step.id]
            self._preparer.configure(step, around, self.evaluator)
            if step.wants and step.state != "shadowed":
                self._preparer.attempt(step, "cannot be wired", self._injector.inject, around)
        for group in self.composition.by_id.values():
            if "inject" in group.fields and group.is_group:
                members = [self.steps[row.id] for row in group.walk() if not row.is_group]
                self.diagnostics += unused_renames(group, members)
        for step in enabled:
            if step.plugin and step.plugin.check and step.state == "ready" and step.config is not None:
                self._preparer.attempt(step, "cannot check the plan", run_check, enabled)

    def _nothing_to_run(self) -> Diagnostic:
        if not self.steps:
            return Diagnostic(
                "there is no row to run", None, "`insert` one, or add a bundle", code="nothing-to-run"
            )
        first = next(iter(self.steps.values())).row
        switch = [row for row in first.lineage() if row.get("disabled")][-1]
        fix = self.composition.selection.advice("enable", switch.id)
        return Diagnostic(
            "every row is disabled", switch.fields["disabled"].place, fix, code="nothing-to-run"
        )
