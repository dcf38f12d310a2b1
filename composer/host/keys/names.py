"""What may name a key, such as `OPENAI_API_KEY`."""

from __future__ import annotations

import re

from composer import ComposerError
from composer.diagnostics import looks_like_a_key


def is_variable_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text))


def is_key_name(text: str) -> bool:
    """People paste the key where its name belongs, and some keys would do as a variable's name."""
    return is_variable_name(text) and not looks_like_a_key(text)


def check_key_name(text: str) -> None:
    # What was typed is not repeated: it may be the key itself.
    if not is_key_name(text):
        fix = "give a name such as OPENAI_API_KEY; the key itself is asked for, or read from stdin"
        message = "a key's name has only letters, digits and `_`, and is not the key itself"
        raise ComposerError(message, fix=fix, code="invalid-key-name")
