"""Find the few places in a row that the whole rule for secrets needs to be asked about."""

from __future__ import annotations

from composer.diagnostics import is_secret
from composer.diagnostics.secrets.names import names_a_variable
from composer.diagnostics.secrets.shapes import (
    looks_like_a_key,
    may_hold_secret,
    names_a_webhook,
    secret_parts,
)
from composer.documents import Js, KeyPath, Node


class QuickLook:
    """It may suspect too much, but never too little. It remembers the keys and texts that it has cleared."""

    def __init__(self) -> None:
        self._harmless_keys: set[str] = set()
        self._harmless_texts: set[str] = set()

    def suspects(self, node: Node, path: KeyPath = ()) -> list[KeyPath]:
        """The paths of the values that names or shapes might make secret. None lies within another."""
        value = node.value
        if type(value) is dict:
            if "_target_" in value:  # The class may type any of the keys beside it as a secret.
                return [path]
            found = []
            for key, item in value.items():
                inner = item.value
                kind = type(inner)
                if key not in self._harmless_keys and self._is_telling(key, inner):
                    found.append((*path, key))
                elif kind is dict or kind is list:
                    found += self.suspects(item, (*path, key))
                elif (
                    (kind is str or kind is Js)
                    and inner not in self._harmless_texts
                    and self._has_secret(inner)
                ):
                    found.append((*path, key))
            return found
        if type(value) is list:
            found = []
            for index, item in enumerate(value):
                if isinstance(item.value, str) and item.value.startswith("-"):  # As in `[--token, x]`.
                    return [path]
                if type(item.value) is not str or item.value not in self._harmless_texts:
                    found += self.suspects(item, (*path, index))
            return found
        return [path] if isinstance(value, str) and self._has_secret(value) else []

    def _is_telling(self, key: str, value: object) -> bool:
        """Whether the key has a say in the verdict. For `value`, the label beside it has."""
        if is_secret(key) or names_a_webhook(key) or key == "value":
            return True
        if names_a_variable(key):
            return isinstance(value, str) and looks_like_a_key(value)
        self._harmless_keys.add(key)
        return False

    def _has_secret(self, text: str) -> bool:
        if may_hold_secret(text) and secret_parts(text):
            return True
        self._harmless_texts.add(text)
        return False
