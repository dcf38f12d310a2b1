"""Turn a row's evaluated config into what its plugin's `apply` receives."""

from __future__ import annotations

from typing import Any

from composer.config.expressions.evaluator import Evaluator
from composer.documents import ImportRef, KeyPath, ServiceRef
from composer.documents.nodes import lift
from composer.graph.loading.finder import Finder
from composer.graph.step import Step
from composer.graph.validation.faults import ConfigFaults
from composer.graph.validation.respelling import Written
from composer.graph.validation.values import load_reference

_SCALARS = (str, int, float, bool)


class PluginConfig:
    """Reads one plugin's row. `config` is an instance of its `Config`, or None if that is invalid; else plain data."""

    def __init__(self, step: Step, evaluator: Evaluator, finder: Finder) -> None:
        assert step.plugin
        self.faults = ConfigFaults(step.row, evaluator)
        self.imported: list[object] = []
        self._row, self._plugin, self._finder = step.row, step.plugin, finder
        # The plugin gets a copy, so that nothing it does to it looks like an edit or reaches another row.
        data = self._copy(step.data, ())
        self.config = data if step.plugin.model is None else self._validated(data)

    def _copy(self, value: Any, path: KeyPath) -> Any:
        """The data with what `!import` names. A `_target_` is text here, as a plugin builds its own objects."""
        if isinstance(value, dict | list):
            copy = value.copy()
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if type(item) not in _SCALARS:
                    copy[key] = self._copy(item, (*path, key))
            return copy
        # A row that takes no config may still hold values for others to refer to.
        if type(value) not in (ServiceRef, ImportRef) or not self._plugin.takes_config:
            return value
        if path[-1:] == ("_target_",):
            return str(value)
        written = Written(path, self._row.config.closest(path).holding(value))
        if type(value) is ImportRef:
            return load_reference(self._finder.find, written, self.faults, self.imported)
        fix = f"give the row `inject: {{NAME: {value}}}`, where NAME is the plugin's own name for the service"
        self.faults.error(written, "`!service` is for the config of a factory", fix, "service-in-plugin")
        return value

    def _validated(self, data: Any) -> Any:
        from composer.graph.validation.conversion import config_converter

        if self.faults.has_errors:  # What could not be imported would only be refused a second time.
            return None
        converter = config_converter(self._plugin.model)
        config, _ = self.faults.convert(Written((), lift(data, self._row.config)), converter)
        return None if self.faults.has_errors else config
