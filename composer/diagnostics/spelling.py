"""Compare spellings, and find the name that a misspelt one stands for."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any

_SHORTLIST = 50
_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+"


class DidYouMean(str):
    """A fix that corrects a spelling, with the two words for a tool that makes the correction."""

    typed: str
    meant: str


def did_you_mean(typed: str, meant: str) -> DidYouMean:
    fix = DidYouMean(f'did you mean "{meant}"?')
    fix.typed, fix.meant = typed, meant
    return fix


def fold(key: str) -> str:
    """The same for `maxTokens`, `max_tokens` and `max-tokens`."""
    return key.replace("_", "").replace("-", "").lower()


def nearest(name: str, candidates: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The candidate that `name` is most likely a misspelling of."""
    from difflib import get_close_matches
    from unicodedata import normalize

    folded = {candidate.casefold(): candidate for candidate in candidates}
    typed = normalize("NFKC", name[:200])
    name, shortlist = typed.casefold(), list(folded)
    if len(shortlist) > _SHORTLIST:
        # difflib is slow, so it sees only those with the most letter pairs in common.
        pairs = set(pairwise(f" {name} "))
        shortlist.sort(key=lambda other: len(pairs ^ set(pairwise(f" {other} "))))
    matches = (folded[match] for match in get_close_matches(name, shortlist[:_SHORTLIST], 3, cutoff))
    return next((match for match in matches if _is_slip(typed, match)), None)


def _is_slip(typed: str, meant: str) -> bool:
    """Without the words that they share, a slip is cut short or a few letters off. `dbHost` is none for `dbPort`."""
    from difflib import SequenceMatcher

    words = [[word.casefold() for word in re.findall(_WORD, name)] for name in (typed, meant)]
    shared = set(words[0]) & set(words[1])
    rests = ("".join(word for word in each if word not in shared) for each in words)
    shorter, longer = sorted(rests, key=len)
    if longer.startswith(shorter) or longer.endswith(shorter):
        return True
    alike = sum(block.size for block in SequenceMatcher(None, shorter, longer).get_matching_blocks())
    return len(longer) - alike <= max(1, len(longer) // 3)


class Speller:
    """`nearest` on a budget, so that thousands of faults among thousands of rows stay cheap."""

    def __init__(self) -> None:
        self._left = 100_000

    def nearest(self, name: str, candidates: Collection[Any], cutoff: float = 0.6) -> str | None:
        if self._left <= 0:
            return None
        self._left -= len(candidates) + 15 * min(len(candidates), _SHORTLIST)
        return nearest(name, map(str, candidates), cutoff)

    def suggest(self, name: str, candidates: Collection[Any], otherwise: str) -> str:
        return did_you_mean(name, match) if (match := self.nearest(name, candidates)) else otherwise


def suggest(name: str, candidates: Iterable[str], otherwise: str | None = None) -> str | None:
    """A fix that names the nearest candidate, else `otherwise`, else all of a few candidates."""
    known = list(candidates)
    if match := nearest(name, known):
        return did_you_mean(name, match)
    if otherwise is None and 0 < len(known) <= 16:
        return "use one of: " + ", ".join(known)
    return otherwise
