"""Quote lines of YAML without their secrets. The text may not parse, so this goes by patterns and indentation."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from composer.diagnostics.secrets.names import (
    WIRING_FIELDS,
    is_secret_beneath,
    is_secret_path,
    names_a_variable,
)
from composer.diagnostics.secrets.shapes import (
    Stretch,
    covered,
    looks_like_a_key,
    names_a_webhook,
    secret_parts,
)
from composer.diagnostics.secrets.values import LABELS, is_secret_argument
from composer.diagnostics.spelling import fold

_LONGEST_LINE = 5000
_QUOTED = r""""(?:\\.|[^"\\])*+"?|'(?:''|[^'])*+'?"""
# A key, or a dotted path as in --set. The colon or the space after it may have been forgotten.
_KEY = r"""(?<![\w.\\-])([\w.\\-]++(?:\[\d+\][\w.\\-]*+)*+)["']?(\s*\+?[:=：]\s*|\s+)"""
_FLAG = r"""(?<![\w-])(--?[a-zA-Z][\w-]*+)["']?"""
_LABEL = rf"""\b(?:{"|".join(LABELS)})["']?:\s*["']?([\w/-]+)"""


class Quoter:
    """`declared` holds the folded names of the fields that plugins type as secrets."""

    def __init__(self, lines: list[str], declared: Collection[str] = ()) -> None:
        self._lines = lines
        self._declared = declared
        self._parts: dict[int, list[Stretch]] = {}

    def quote(self, index: int, column: int = 0) -> tuple[str, int]:
        """A line without its secrets, and where the offset `column` has moved to."""
        line = self._line(index)
        if index not in self._parts:
            self._parts[index] = [*secret_parts(line), *self._keyed(index), *self._labelled(index)]
            if self._is_within_secret(index):
                lead = re.match(r"""(?:\s*- )*\s*(?:["']?([\w.-]+)["']?:(?:\s+|$))?""", line)
                if lead and not (lead[1] and _is_readable(lead[1], line[lead.end() :])):
                    self._parts[index].append((lead.end(), len(line)))
        return covered(line, self._parts[index], min(column, len(line)))

    def with_misspelling(self, typed: str, meant: str) -> Quoter:
        """`pasword` is as secret as the `password` that it stands for."""
        if self._is_secret([typed]) or not self._is_secret([meant]):
            return self
        quoter = Quoter(self._lines, {*self._declared, fold(typed)})
        quoter._parents = self._parents
        return quoter

    def _line(self, index: int) -> str:
        """Nothing past the limit is shown, so nothing past it is searched."""
        return self._lines[index][:_LONGEST_LINE]

    def _is_secret(self, keys: list[str]) -> bool:
        return any(fold(key) in self._declared for key in keys) or is_secret_path(keys)

    def _keyed(self, index: int) -> Iterator[Stretch]:
        """The values that follow a secret key, flag or tag on the line itself."""
        line = self._line(index)
        first = len(line) - len(line.lstrip(" \t-"))
        for found in re.finditer(_KEY, line):
            start, keys = found.end(), re.findall(r"[\w-]+", found[1])
            # Within a text, `a=b` is judged by its shape.
            is_key = found.start() == first or found[2].strip() not in ("", "=")
            if "=" in found[2] and len(keys) > 1:
                keys = keys[1:]  # The first is the id of a row.
            if not (is_key and keys) or line.startswith(("!plain", "!service", "!import"), start):
                continue
            end = _value_end(line, start)
            value = line[start:end].strip("\"' ")
            is_label = keys == ["key"] and re.match(r"[^{}]*\bvalue:", line[end:])
            if is_label or re.fullmatch(r"(?:true|false|null|~)(?: +#.*)?", value):
                continue
            is_pasted_key = names_a_variable(keys[-1]) and looks_like_a_key(value.partition(" ")[0])
            if is_pasted_key or self._is_secret(keys):
                yield start, end
            elif names_a_webhook(keys[-1]):
                yield from ((start + at, start + to) for at, to in secret_parts(line[start:end], keys[-1]))
        for found in re.finditer(rf"!secret +|{_FLAG} *, *", line):
            end = _value_end(line, found.end())
            if not found[1] or is_secret_argument(found[1], line[found.end() : end].strip("\"' ]")):
                yield found.end(), end

    def _labelled(self, index: int) -> Iterator[Stretch]:
        """The `value` of `{name: API_TOKEN, value: x}`, or of a JSON Patch, whose label may be a line or two off."""
        line = self._line(index)
        values = list(re.finditer(r"""\bvalue["']?:\s*""", line))
        labels = re.findall(_LABEL, self._nearby(index)) if values else ()
        if any(self._is_secret(label.split("/")) for label in labels):
            yield from ((found.end(), _value_end(line, found.end())) for found in values)

    def _nearby(self, index: int) -> str:
        return " ".join(line[:_LONGEST_LINE] for line in self._lines[max(0, index - 2) : index + 3])

    def _is_within_secret(self, index: int) -> bool:
        """Whether the line goes on with a secret that began above it."""
        above = self._line(index - 1).rstrip() if index else ""
        if (flag := re.search(rf"{_FLAG},?$", above)) and is_secret_argument(
            flag[1], self._line(index).strip(" -\"'")
        ):
            return True
        for at in range(index - 1, max(-1, index - 10), -1):  # Brackets may go on with any indentation.
            if self._lines[at + 1].startswith("- "):
                break
            unclosed = re.findall(r"""(?<![\w-])([\w-]++)["']?:(?=\s*[{\[][^}\]]*+$)""", self._line(at))
            if any(self._is_secret([key]) for key in unclosed):
                return True
            if re.search(r"[}\]]", self._line(at)):
                break
        keys: list[str] = []
        while (parent := self._parents[index]) is not None:
            index, line = parent, self._line(parent)
            if "!secret" in line or any(self._labelled(index)) or "PRIVATE KEY-----" in self._line(index + 1):
                return True
            # Its first key, or in `{a: 1, b:` its last.
            keys += re.findall(r"""(?:^[\s-]*|[{,]\s*(?=[^,]*:\s*$))["']?([\w.-]+)["']?:""", line)
        if keys and keys[0] in WIRING_FIELDS:
            return False
        return self._is_secret(keys[::-1]) or bool(re.fullmatch(r"-----BEGIN .*PRIVATE KEY.*", above.strip()))

    @cached_property
    def _parents(self) -> list[int | None]:
        """For each line, the nearest one above it that is indented less. A list's dash counts as indentation."""
        parents: list[int | None] = []
        open_lines: list[tuple[int, int]] = []
        for index, line in enumerate(self._lines):
            line = line.expandtabs()
            content = line.lstrip(" -")
            is_code = bool(content) and not content.startswith("#")
            depth = len(line) - len(content)
            while is_code and open_lines and open_lines[-1][0] >= depth:
                open_lines.pop()
            parents.append(open_lines[-1][1] if open_lines else None)
            if is_code:
                open_lines.append((depth, index))
        return parents


def _is_readable(key: str, value: str) -> bool:
    return value.startswith(("!plain", "!service", "!import")) or not is_secret_beneath(key, True)


def _value_end(line: str, start: int) -> int:
    """Where the value that begins at `start` ends. In doubt, at the end of the line."""
    is_in_brackets = line.find("{", 0, start) >= 0 or line.find(": [", 0, start) >= 0
    if not is_in_brackets or line.startswith(("{", "[", "!", "$", "&"), start):
        return len(line)
    value = re.compile(rf"(?:{_QUOTED})?[^,}}]*").match(line, start)
    return value.end() if value else len(line)
