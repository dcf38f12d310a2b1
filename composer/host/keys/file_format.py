"""What DSH's `.credentials.yaml` holds. No error from here quotes a line or a value of it."""

from __future__ import annotations

import re
from typing import NamedTuple

from composer import ComposerError, Diagnostic, Place
from composer.diagnostics import Source, is_secret
from composer.documents import Node, parse
from composer.host.keys.names import is_variable_name
from composer.services.credentials import Record

RECORD_NAME = r"[a-z][a-z0-9-]*/[a-z][a-z0-9-]*"
_SECTIONS = ("refs", "records")
_RECORD_FIELDS = {"api-key": {"kind", "key", "env"}, "grant": {"kind", "payload"}}
_PADDING = r"[\s\u200b-\u200f\u2060\ufeff]"  # What copying from a page brings along.


class Stored(NamedTuple):
    keys: dict[str, Node]
    records: dict[str, Node]
    is_flat: bool = False
    """The older layout: `NAME: value` at the top level."""


def read_stored(source: Source) -> Stored:
    try:
        return _read(parse(source))
    except ComposerError as error:
        found = error.diagnostics[0]
    # The one message of the reader that repeats the file's text.
    message = "this name is set twice" if found.code == "duplicate-key" else found.message
    raise ComposerError([Diagnostic(message, found.place and unquoted(found.place), found.fix)])


def unquoted(place: Place) -> Place:
    """The same place, without the text that a report would quote."""
    return place._replace(source=Source("", place.source.path))


def usable_key(text: str, what: str, place: Place | None = None) -> str:
    """The key without what was pasted around it. HTTP libraries would print a bad one in their error."""
    padding = {char for char in set(text) if re.match(_PADDING, char)}
    key = text.strip("".join(padding))
    if bad := re.search(r"[^ -~]", key):
        kind = "a line break" if bad[0] in "\r\n" else "a character that is not printable ASCII"
        message = f"{what} cannot be sent in a header: it has {kind} at position {bad.start() + 1}"
        raise ComposerError(message, place and unquoted(place), "copy the key again, and nothing else")
    return key


def usable_record(name: str, node: Node) -> Record:
    """The record as data, with each of its keys passed through `usable_key`."""
    record: Record = node.plain()
    variables = record.get("env") or {}  # It holds settings too.
    fields = [(record, "key"), (record.get("payload"), "access")]
    fields += [(variables, variable) for variable in variables if is_secret(variable)]
    for holder, field in fields:
        if isinstance(holder, dict) and isinstance(holder.get(field), str):
            holder[field] = usable_key(holder[field], f"`{field}` of the record {name}", node.key_place)
    return record


def _read(root: Node | None) -> Stored:
    top = _mapping(root, "the file")
    if not any(key in top for key in ("version", *_SECTIONS)):
        return Stored(_keys(top), {}, is_flat=bool(top))
    for key, node in top.items():
        if key == "version" and str(node.value) != "1":
            raise ComposerError("only version 1 of this file is known", node.place, "write `version: 1`")
        if key not in ("version", *_SECTIONS):
            fix = "indent a key under `refs:`"
            raise ComposerError("only `version`, `refs` and `records` belong here", node.key_place, fix)
    records = _mapping(top.get("records"), "`records`")
    for name, record in records.items():
        _check_record(name, record)
    return Stored(_keys(_mapping(top.get("refs"), "`refs`")), records)


def _mapping(node: Node | None, what: str) -> dict[str, Node]:
    if node is None or node.value is None:
        return {}
    if type(node.value) is not dict:
        fix = "write `NAME: value`, with a space after the colon"
        raise ComposerError(f"{what} must be a mapping, and it is {node.kind}", node.place, fix)
    return node.value


def _keys(entries: dict[str, Node]) -> dict[str, Node]:
    for name, node in entries.items():
        if not is_variable_name(name):
            fix = "use letters, digits and `_`, as in OPENAI_API_KEY"
            raise ComposerError("this is not a name for a key", node.key_place, fix)
        if node.value is not None and type(node.value) is not str:
            raise ComposerError(f"a key is text, and this is {node.kind}", node.place, "put it in quotes")
    return entries


def _check_record(name: str, record: Node) -> None:
    if not re.fullmatch(RECORD_NAME, name):
        fix = "write OWNER/ID in lower case, as in llm-pi-ai/xai"
        raise ComposerError("this is not a name for a record", record.key_place, fix)
    fields = _mapping(record, "a record")
    allowed = _RECORD_FIELDS.get(str(fields["kind"].value)) if "kind" in fields else None
    if allowed is None or fields.keys() - allowed or ("payload" in allowed and "payload" not in fields):
        fix = "write {kind: api-key, key: ...} or {kind: grant, payload: ...}"
        raise ComposerError(f"the record {name} has the wrong fields", record.key_place, fix)
    _keys({"key": fields["key"]} if "key" in fields else {})
    _keys(_mapping(fields.get("env"), "`env`"))
