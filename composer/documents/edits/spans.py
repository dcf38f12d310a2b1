"""Where each value of a YAML text starts and ends, which an edit needs to know and nothing else does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from yaml import AliasEvent, ScalarEvent, SequenceStartEvent

from composer.diagnostics import Source
from composer.documents.edits.values import QuotedNumber
from composer.documents.nodes import Mark, Node
from composer.documents.reader import Reader
from composer.documents.scalars import is_number_key

MERGE = "\0<<"
"""The key `<<`, as opposed to the text "<<"."""
_GAP = re.compile(r"(?:\s|#[^\r\n]*)*")


@dataclass(slots=True, eq=False)
class Span:
    """A value's text, its anchor and tag included."""

    kind: Literal["scalar", "alias", "mapping", "list"]
    start: int
    end: int
    anchor: str | None
    """The anchor that it defines; for an alias, the one that it names."""
    style: str = ""
    """A scalar's quote, `|` or `>`; a flow collection's bracket."""
    entries: list[Entry] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return self.kind in ("mapping", "list") and not self.style

    def entry(self, key: str | int) -> Entry | None:
        if self.kind == "list":
            return self.entries[key] if isinstance(key, int) and key < len(self.entries) else None
        return next((entry for entry in self.entries if entry.key == key), None)

    def walk(self) -> Iterator[Span]:
        yield self
        for entry in self.entries:
            yield from entry.value.walk()


class Entry(NamedTuple):
    """A key with its value, or an item with its dash."""

    key: str | None
    """None for an item; `MERGE` for `<<`."""
    start: int
    head_end: int
    """The end of the key or the dash."""
    value: Span


class SpanReader(Reader):
    """The reader, noting the span of each node as it goes. After `read`, `root` is the whole document's."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.root: Span | None = None
        self._text = source.text
        self._line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n|\Z", source.text))]
        self._open: list[Span] = []
        self._keys: list[tuple[str, int, int]] = []

    def key(self, event: Any, depth: int) -> str | None:
        key = super().key(event, depth)
        self.ordinary_keys.clear()  # So that every key comes this way.
        written = MERGE if key is None else key
        if is_number_key(written) and getattr(event, "style", None):
            written = QuotedNumber(written)
        self._keys.append((written, self._offset(event.start_mark), self._offset(event.end_mark)))
        return key

    def node(self, event: Any, key_mark: Mark | None, depth: int) -> Node:
        span = self._begin(event)
        self._open.append(span)
        node = super().node(event, key_mark, depth)
        self._open.pop()
        if span.kind in ("mapping", "list") and span.style:
            span.end = self._offset(self.closing.end_mark)
        if not self._open:
            self.root = span
        elif key_mark or self._open[-1].kind == "list":  # Otherwise it is a key.
            self._add(self._open[-1], span)
        return node

    def _begin(self, event: Any) -> Span:
        """The span of a scalar or an alias. That of a collection grows with each entry."""
        start, end = self._offset(event.start_mark), self._offset(event.end_mark)
        if type(event) is AliasEvent:
            return Span("alias", start, end, event.anchor)
        if type(event) is ScalarEvent:
            if event.style in ("|", ">"):
                # Its event takes in the blank lines after it, which `+` alone keeps.
                body = self._text[start:end]
                keeps = re.match(r"[^|>]*[|>][0-9]?\+", body)
                end = start + len(re.sub(r"(?:\r\n?|\n) *\Z", "", body) if keeps else body.rstrip())
            return Span("scalar", start, end, event.anchor, event.style or "")
        if type(event) is not SequenceStartEvent:
            return Span("mapping", start, end, event.anchor, "{" if event.flow_style else "")
        if not event.flow_style and self._text[end : end + 1] != "-":
            end -= 1  # The event of a list that is not indented ends after its first dash.
        return Span("list", start, end, event.anchor, "[" if event.flow_style else "")

    def _add(self, parent: Span, value: Span) -> None:
        # In a block, an entry starts at the first thing after the last one: its dash, `?` or key.
        if parent.kind == "mapping":
            key, start, head_end = self._keys.pop()
            entry = Entry(key, start if parent.style else skip_gap(self._text, parent.end), head_end, value)
        elif parent.style:
            entry = Entry(None, value.start, value.start, value)
        else:
            dash = skip_gap(self._text, parent.end)
            entry = Entry(None, dash, dash + 1, value)
        parent.entries.append(entry)
        parent.end = value.end

    def _offset(self, mark: Mark) -> int:
        return self._line_starts[mark.line] + mark.column


def skip_gap(text: str, index: int) -> int:
    """The first offset from `index` on that is neither whitespace nor in a comment."""
    found = _GAP.match(text, index)
    return found.end() if found else index
