"""Texts that are known to be secret, wherever they turn up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from composer.diagnostics.secrets.names import is_secret, is_secret_path
from composer.diagnostics.secrets.shapes import (
    Stretch,
    covered,
    may_hold_secret,
    reveals_nothing,
    secret_parts,
)
from composer.diagnostics.secrets.values import KeyPath, map_scalars, parts_to_hide, without_parts

_SHORTEST = 4
_LONGEST_WORD = 11
"""A longer run of letters is not part of another word by chance."""
_LONGEST_ENCODED = 10_000


class Secrets:
    """The rule for what is secret, together with the texts that are known to be."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts: set[str] = set()
        self._lengths: dict[str, set[int]] = {}
        """The texts' lengths by their first characters, so that a search takes no longer among thousands."""
        self._derived: list[tuple[Sequence[str], Any]] = []
        self._judged = 0
        """How many of `_derived` have been looked at. That waits until the texts are needed."""
        self.add(*texts)

    def add(self, *texts: str) -> None:
        for text in texts:
            if not reveals_nothing(text):
                for spelling in _spellings(text):
                    self._keep(spelling)

    def inherit(self, earlier: Secrets) -> None:
        """Remember all that another knows."""
        for text in earlier.texts():
            self._keep(text)

    def add_derived(self, texts: Sequence[str], result: Any) -> None:
        """Take what a function made of some texts. If it changed a secret in them, the result is secret too."""
        self._derived.append((texts, result))

    def add_variable(self, name: str, text: str) -> None:
        """Remember an environment variable's value if its name is secret."""
        if is_secret(name) and name not in ("PWD", "OLDPWD"):  # The shell's are folders.
            self.add(text)

    def learn(self, data: Any, path: Sequence[str | int] = ()) -> None:
        """Remember each text that `hide` would hide in this data."""
        map_scalars(data, tuple(path), is_secret_path(path), self._learn_scalar)

    def texts(self) -> set[str]:
        self._update()
        return set(self._texts)

    def scrub(self, text: str) -> str:
        """A message without the known secrets, and without what has the shape of one."""
        self._update()
        return covered(text, self._parts(text))[0]

    def traceback(self, error: BaseException) -> str:
        """Python's traceback of an exception, scrubbed."""
        from traceback import format_exception

        return self.scrub("".join(format_exception(error)))

    def hide(self, data: Any, path: Sequence[str | int] = ()) -> Any:
        """A copy of plain data, found at `path`, that is safe to show."""

        def hidden(value: Any, path: KeyPath, secret: bool) -> Any:
            known = self._occurrences(value) if isinstance(value, str) else ()
            return without_parts(value, [*parts_to_hide(value, path, secret), *known])

        return map_scalars(data, tuple(path), is_secret_path(path), hidden)

    def _keep(self, text: str) -> None:
        self._texts.add(text)
        self._lengths.setdefault(text[:_SHORTEST], set()).add(len(text))

    def _update(self) -> None:
        self._catch_up()
        count = len(self._derived)
        for texts, result in self._derived[self._judged : count]:
            self._learn_derived(texts, result)
        self._judged = count

    def _learn_derived(self, texts: Sequence[str], result: Any) -> None:
        parts = {text: set(self._parts(text)) for text in texts}
        given, spelt = Counter(text[start:end] for text in texts for start, end in parts[text]), str(result)
        if all(spelt.count(secret) >= times or reveals_nothing(secret) for secret, times in given.items()):
            return
        # What the function merely picked, such as the host of a URL, gives nothing away.
        harmless = "\n".join(covered(text, parts[text])[0] for text in parts)

        def learn(value: Any, path: KeyPath, _: bool) -> None:
            if str(value) not in harmless:
                self._learn_scalar(value, path, True)

        map_scalars(result, (), True, learn)

    def _catch_up(self) -> None:
        """Called before the texts are used, for a subclass that learns them as late as it can."""

    def _learn_scalar(self, value: Any, path: KeyPath, secret: bool) -> None:
        self.add(*(str(value)[start:end] for start, end in parts_to_hide(value, path, secret)))

    def _parts(self, text: str) -> list[Stretch]:
        shaped = secret_parts(text) if may_hold_secret(text) else ()
        return [*shaped, *self._find(text)]

    def _occurrences(self, text: str, within_words: bool = False) -> Iterator[Stretch]:
        """Where known secrets stand. A short one of letters alone, such as `name`, is not found in `hostname`."""
        self._update()
        return self._find(text, within_words)

    def _find(self, text: str, within_words: bool = False) -> Iterator[Stretch]:
        if text in self._texts:
            yield 0, len(text)
        if not self._texts:
            return
        for start in range(len(text) - _SHORTEST + 1):
            for length in tuple(self._lengths.get(text[start : start + _SHORTEST], ())):
                if (secret := text[start : start + length]) not in self._texts:
                    continue
                end = start + len(secret)
                is_word = secret.isalpha() and len(secret) <= _LONGEST_WORD
                has_neighbour = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
                if within_words or not (is_word and has_neighbour):
                    yield start, end


def _spellings(text: str) -> set[str]:
    """The text as messages hold it: trimmed, or with the escapes of Python, JSON or a URL."""
    spellings = {text, text.strip() or text, repr(text)[1:-1]}
    if len(text) <= _LONGEST_ENCODED and not (text.isascii() and text.isalnum()):
        from json import dumps
        from urllib.parse import quote, quote_plus

        raw = text.encode(errors="replace")
        spellings |= {repr(raw)[2:-1], dumps(text)[1:-1], quote(raw), quote(raw, safe=""), quote_plus(raw)}
    return spellings
