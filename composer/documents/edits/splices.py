"""Change one entry of a YAML text, and copy the rest."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import Any

from composer.documents.edits.fragments import block_lines, flow_text, is_one_line
from composer.documents.edits.spans import Entry, Span, skip_gap

_BREAK = re.compile(r"\r\n|\r|\n|\Z")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")


class Splicer:
    """Each method returns the whole new text."""

    def __init__(self, text: str, root: Span | None) -> None:
        self.text = text
        self.root = root
        found = _BREAK.search(text)
        self.newline = (found and found[0]) or "\n"

    def replace_root(self, value: Any) -> str:
        text, root = self.text, self.root
        lines = block_lines(value, self._step) if value else []
        body = "".join(line + self.newline for line in lines)
        if root is None or root.start == root.end:
            at = root.start if root else len(text)
            return self._ended(text[:at]) + body + text[at:]
        start, end = self._line_start(root.start), self._line_end(root.end)
        left = text[start : root.start].rstrip()
        kept = [*([left] if left else []), *self._comments(root.start, end)]
        return text[:start] + "".join(line + self.newline for line in kept) + body + text[self._next(end) :]

    def nest_root(self, key: str) -> str:
        assert self.root
        text, start, end = self.text, self.root.start, self.root.end
        if self.root.style:
            return f"{text[:start]}{{{key}: {text[start:end]}}}{text[end:]}"
        start = self._line_start(start)
        body = re.sub(r"(?<![^\r\n])(?=[^\r\n])", "  ", text[start:end])
        return f"{text[:start]}{key}:{self.newline}{body}{text[end:]}"

    def replace(self, parent: Span, entry: Entry, value: Any) -> str:
        old = entry.value
        inline = parent.style or (is_one_line(value) and not old.is_block) or (old.style and old.entries)
        if inline and old.style not in ("|", ">"):
            return self._replace_inline(entry, value)
        return self._replace_with_block(entry, value)

    def _replace_inline(self, entry: Entry, value: Any) -> str:
        text, old = self.text, entry.value
        new = flow_text(value, old.style if old.style in ("'", '"') and isinstance(value, str) else "")
        if old.start < old.end:
            anchor = f"&{old.anchor} " if old.anchor and old.kind != "alias" else ""
            # The comments from between its brackets go below it.
            comments = "".join(self.newline + line for line in self._comments(old.start, old.end))
            end = self._line_end(old.end)
            return text[: old.start] + anchor + new + text[old.end : end] + comments + text[end:]
        colon = skip_gap(text, entry.head_end)
        if entry.key is None or text[colon : colon + 1] != ":":
            at, lead = entry.head_end, " " if entry.key is None else ": "
        else:
            at, lead = colon + 1, " "
        return text[:at] + lead + new + text[at:]

    def _replace_with_block(self, entry: Entry, value: Any) -> str:
        text, old = self.text, entry.value
        unfold = old.is_block and old.kind == "list"
        lines = block_lines([value] if entry.key is None else {entry.key: value}, self._step, unfold=unfold)
        end = self._line_end(old.end)
        first_end = self._line_end(entry.start)
        if remark := self._comments(entry.start, first_end, beside=True):
            lines[0] += remark[0]
        indent = " " * self._column(entry.start)
        lines = [lines[0], *self._comments(first_end, end), *(indent + line for line in lines[1:])]
        return text[: entry.start] + self.newline.join(lines) + text[end:]

    def add(self, parent: Span, entries: dict[str, Any] | list[Any]) -> str:
        """Put more keys or items after the last one."""
        text, last = self.text, parent.entries[-1]
        column = self._column(last.start)
        end = self._line_end(last.value.end)
        if parent.style:
            new = flow_text(entries)[1:-1]
            if not self._starts_line(last.start) or parent.end <= end:
                return text[: last.value.end] + f", {new}" + text[last.value.end :]
            comma = skip_gap(text, last.value.end)
            has_comma = text[comma] == ","
            if has_comma and comma > end:
                return text[: comma + 1] + f" {new}" + text[comma + 1 :]
            head = text[: last.value.end] + ("" if has_comma else ",") + text[last.value.end : end]
            return head + self.newline + " " * column + new + ("," if has_comma else "") + text[end:]
        # Comments that are indented further are about the last entry.
        deeper = re.compile(rf"(?:\s*?[\r\n] {{{column + (parent is not self.root)},}}#[^\r\n]*)*")
        end = found.end() if (found := deeper.match(text, end)) else end
        new = "".join(self.newline + " " * column + line for line in block_lines(entries, self._step))
        return self._kept_unended(last.value, text[:end]) + new + text[end:]

    def delete(self, parent: Span, entry: Entry, subject: Entry) -> str:
        """Delete one of several entries. Of its comments, only those beside `subject` go with it."""
        text, start, end = self.text, entry.start, entry.value.end
        index = parent.entries.index(entry)
        if parent.style:
            comma = skip_gap(text, end)
            if text[comma] == "," and "#" in text[end:comma]:
                return text[:start] + text[end:comma] + text[comma + 1 :]
            if text[comma] == ",":
                end = comma + 1
            elif not self._starts_line(start):
                before = text[:start].rstrip(" \t")
                return before.removesuffix(",") + text[end:]
            rest = text[end : self._line_end(end)].lstrip(" \t")
            if not self._starts_line(start) or (rest and not rest.startswith("#")):
                kept = self._line_end(end) - len(rest) if rest[:1] not in ("", "#") else end
                return text[:start] + text[kept:]
        end = self._line_end(end)
        lines = self._comments(start, end, but=subject)
        if index and (margin := self._text_margin(parent.entries[index - 1].value)):
            indent = " " * self._column(start)
            lines = [indent + line.lstrip() if line.startswith(margin) else line for line in lines]
        comments = "".join(line + self.newline for line in lines)
        if self._starts_line(start):
            return text[: self._line_start(start)] + comments + text[self._next(end) :]
        # The entry shares its line with the dash of a list.
        following = parent.entries[index + 1].start
        if not comments and not text[end:following].strip():
            return text[:start] + text[following:]
        return text[:start].rstrip(" ") + self.newline + comments + text[self._next(end) :]

    def permute(self, parent: Span, order: list[int]) -> str:
        """Put a list's items in another order. Those with lines of their own take their comments along."""
        text, entries = self.text, parent.entries
        if len(entries) != len(order):
            return text
        last = entries[-1].value.end
        has_own_lines = all(self._starts_line(entry.start) for entry in entries)
        if parent.style and has_own_lines and parent.end > self._line_end(last):
            comma = "" if text[skip_gap(text, last)] == "," else ","
        elif parent.style or not has_own_lines:
            starts, ends = [entry.start for entry in entries], [entry.value.end for entry in entries]
            gaps = [text[end:start] for end, start in zip(ends, [*starts[1:], len(text)], strict=True)]
            return text[: starts[0]] + "".join(
                text[starts[at] : ends[at]] + gap for at, gap in zip(order, gaps, strict=True)
            )
        else:
            comma = ""
        top = self._top_of_comments_above(entries[0].start)
        ends = [self._line_end(entry.value.end) for entry in entries]
        items = [text[start:end] for start, end in zip([top, *map(self._next, ends[:-1])], ends, strict=True)]
        items[-1] = items[-1][: len(items[-1]) - (ends[-1] - last)] + comma + text[last : ends[-1]]
        return text[:top] + self.newline.join(items[at] for at in order) + text[ends[-1] :]

    def without_remark(self, entry: Entry) -> str:
        """Drop the comment beside an entry that is about to go."""
        end = self._line_end(entry.value.end)
        is_remark = self.text[entry.value.end : end].lstrip().startswith("#")
        return self.text[: entry.value.end] + self.text[end:] if is_remark else self.text

    @cached_property
    def _step(self) -> int:
        """How far the file indents a mapping within a mapping."""
        for span in self.root.walk() if self.root else ():
            for entry in span.entries if span.is_block and span.kind == "mapping" else ():
                if entry.value.is_block and entry.value.kind == "mapping":
                    step = self._column(entry.value.entries[0].start) - self._column(entry.start)
                    return min(max(step, 2), 8)
        return 2

    @cached_property
    def _texts(self) -> list[tuple[int, int]]:
        """The stretches in which a `#` starts no comment, in order."""
        stretches = []
        for span in self.root.walk() if self.root else ():
            if span.kind == "scalar":
                is_block = span.style in ("|", ">")
                stretches.append((self._line_end(span.start) if is_block else span.start, span.end))
            stretches += [(entry.start, entry.head_end) for entry in span.entries if entry.key is not None]
        return sorted(stretches)

    def _comments(self, start: int, end: int, *, but: Entry | None = None, beside: bool = False) -> list[str]:
        """The comments in a stretch, each as a line of its own; or with the gap before it, to stay `beside` a value."""
        lines = []
        while found := _COMMENT.search(self.text, start, end):
            at = found.start()
            around = bisect_right(self._texts, (at, len(self.text))) - 1
            if around >= 0 and at < self._texts[around][1]:
                start = self._texts[around][1]
                continue
            start = found.end()
            before = self.text[self._line_start(at) : at]
            if but and before.strip() and but.start <= at <= self._line_end(but.value.end):
                continue
            gap, indent = before.removeprefix(before.rstrip()), before.removesuffix(before.lstrip())
            lines.append((gap if beside else indent) + found[0])
        return lines

    def _top_of_comments_above(self, index: int) -> int:
        top = self._line_start(index)
        while top:
            above = self._line_start(top - len(self.newline))
            if not self.text[above:top].lstrip().startswith("#"):
                break
            top = above
        return top

    def _text_margin(self, span: Span) -> str:
        """The indent of a `|` text that ends this value. A comment below it that has as much would join it."""
        *_, last = span.walk()
        found = re.compile(r"[\r\n]( +)\S").search(self.text, last.start, last.end)
        return found[1] if found and last.style in ("|", ">") else ""

    def _kept_unended(self, last: Span, head: str) -> str:
        """A `|` text that ends the file with no line break must not gain one from the lines added after it."""
        *_, last = last.walk()
        if last.style not in ("|", ">") or self._line_end(last.end) < len(self.text):
            return head
        return head[: last.start] + re.sub(r"([|>][0-9]?)[-+]?", r"\1-", head[last.start :], count=1)

    def _ended(self, text: str) -> str:
        return text if not text or text.endswith(("\n", "\r")) else text + self.newline

    def _line_start(self, index: int) -> int:
        start = self.text.rfind("\n", 0, index) + 1
        return self.text.rfind("\r", start, index) + 1 or start

    def _line_end(self, index: int) -> int:
        found = _BREAK.search(self.text, index)
        return found.start() if found else len(self.text)

    def _next(self, line_end: int) -> int:
        return line_end + (2 if self.text.startswith("\r\n", line_end) else 1)

    def _column(self, index: int) -> int:
        return index - self._line_start(index)

    def _starts_line(self, index: int) -> bool:
        return not self.text[self._line_start(index) : index].strip()
