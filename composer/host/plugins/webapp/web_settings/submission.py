"""Turn what a form sends into edits, and refuse what no plugin's `Config` could know to be wrong."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from composer import ComposerError
from composer.diagnostics import Source, suggest
from composer.documents import Node, parse
from composer.editing.rows import RESET, Edit
from composer.host.keys.names import is_key_name
from composer.host.plugins.webapp.web_settings.forms import Field, Form
from composer.host.plugins.webapp.web_settings.merging import Merge
from composer.host.plugins.webapp.web_settings.saving import refuse
from composer.services.llm import Llm
from composer.services.web_server import RequestError

if TYPE_CHECKING:
    from composer.host.plugins.webapp.web_settings.plugins import Submitted

_PLAIN_TYPES = (dict, list, str, int, float, bool, type(None))


def edits_of(submitted: Submitted, form: Form, llm: Llm | None) -> list[Edit]:
    """Raises one error with the fault of each field that has one."""
    edits: list[Edit] = []
    faults = []
    for key in (*submitted.reset, *submitted.values):
        if key not in form.fields:
            raise RequestError(f'"{submitted.row}" has no setting "{key}"', "load the page again")
        try:
            edits += _field_edits(submitted, form.fields[key], llm)
        except ComposerError as error:
            faults += error.diagnostics
    if faults:
        raise ComposerError(faults)
    return edits


def _field_edits(submitted: Submitted, field: Field, llm: Llm | None) -> Iterator[Edit]:
    row, merge = submitted.row, Merge(submitted.row, submitted.overwrite)
    # Through the page's form of it and back, so that it compares with what the page sends.
    present = _read(field, field.to_json()["value"])
    loaded = _read(field, submitted.loaded[field.key]) if field.key in submitted.loaded else present
    if field.key in submitted.reset:
        merge.check_unchanged(field.path, loaded, present)
        yield Edit(row, field.path, RESET)
        return
    typed = _read(field, submitted.values[field.key])
    if typed != loaded:
        _check(field, typed)
        _check_references(field, typed, loaded, llm)
    for edit in merge.edits(field.path, loaded, typed, present, field.node):
        inner = edit.path[len(field.path) :]
        is_in_list = any(isinstance(key, int) for key in inner)
        # Taking a key out of the settings would only uncover an earlier layer's value.
        if edit.value is RESET and not is_in_list and (node := field.inherited and field.inherited.at(inner)):
            refuse(row, edit.path, f"is set at {node.key_place}", "remove it there", code="inherited")
        yield edit


def _read(field: Field, value: Any) -> Any:
    """A control's value as data."""
    if isinstance(value, float) and value.is_integer():  # JavaScript sends 2.0 back as 2.
        return int(value)
    if not isinstance(value, str):
        return value
    if field.kind == "yaml":
        return _parsed(field, value)
    if field.kind == "number" and value.removeprefix("-").isdecimal():  # Too large for JavaScript's numbers.
        return int(value)
    return value.strip() if field.refers_to or field.names_key else value


def _parsed(field: Field, text: str) -> Any:
    row = field.form.step.id
    try:
        root: Node | None = parse(Source(text, label=field.label))
    except ComposerError as error:
        raise ComposerError(
            found._replace(row=row, subject=field.key) for found in error.diagnostics
        ) from None
    if root is None or root.value is None:
        return {"array": [], "object": {}}.get(field.schema.get("type", ""))
    if any(
        node.tag or node.settled is not None or type(node.value) not in _PLAIN_TYPES
        for _, node in root.walk()
    ):
        fix = "a form saves plain values; edit the file itself"
        refuse(row, field.path, "holds a YAML tag", fix, code="not-data")
    return root.plain()


def _check(field: Field, typed: Any) -> None:
    row = field.form.step.id
    if field.kind == "wiring":
        refuse(row, field.path, "names a service or code", "edit the file itself", code="not-data")
    around = field.form.step.row.config.closest(field.path)
    # Saving one key would drop the others that the expression gives.
    if not field.node and isinstance(around.value, str):
        problem = f"is part of what the expression at {around.place} gives"
        refuse(row, field.path, problem, "change it there", code="in-expression")
    if field.names_key and typed and not is_key_name(str(typed)):
        # What was typed is not repeated: it may be the key itself.
        problem = "should be a name such as MY_API_KEY, and not the key itself"
        refuse(row, field.path, problem, "paste the key into the box beneath", code="invalid-key-name")


def _check_references(field: Field, typed: Any, loaded: Any, llm: Llm | None) -> None:
    """Judge only the names that are new, so that an old one does not keep the rest of a list from being saved."""
    row, schema = field.form.step.id, field.form.schema
    old = {(found.to, found.name) for found in schema.references(field.schema, loaded)}
    providers = [provider.id for provider in llm.providers()] if llm else []
    for inner, to, name in schema.references(field.schema, typed):
        if (to, name) in old:
            continue
        path = (*field.path, *inner)
        if not name.strip():
            refuse(row, path, "is blank", code="blank")
        if llm and to == "provider" and name not in providers:
            fix = suggest(name, providers, "add it under Models first")
            refuse(row, path, f'names "{name}", which is no provider', fix, code="unknown-provider")
