"""What each tag does to the value that it is written on."""

from __future__ import annotations

from typing import Any

from yaml import ScalarEvent

from composer.diagnostics import ComposerError, suggest
from composer.documents.nodes import ImportRef, Js, Node, ServiceRef
from composer.documents.scalars import core_scalar, dsh_scalar

TAGS = {
    "!override": "Replace what earlier layers set here, where a mapping would merge.",
    "!reset": "Delete this key, so that the plugin's default applies.",
    "!append": "Add these items to the list that earlier layers set.",
    "!service": "The service of this name, as an argument of a factory.",
    "!import": "The Python object at `package.module:name`, as an argument of a factory.",
    "!secret": "Hide this value in dumps, errors and logs.",
    "!plain": "Show this value, though it looks like a secret.",
    "!!js": "A JavaScript expression, as in dsh.",
}
QUOTE_JS = 'quote the expression: !!js "a ? b : c"'

_STANDARD = "tag:yaml.org,2002:"
_SCALAR_TYPES = {"!!int": (int,), "!!float": (int, float), "!!bool": (bool,), "!!null": (type(None),)}
_REFERENCES = {"!service": (ServiceRef, "!service db"), "!import": (ImportRef, "!import package.module:name")}


def apply_tag(node: Node, event: Any, dsh: bool) -> None:
    tag = event.tag.replace(_STANDARD, "!!")
    text = event.value if type(event) is ScalarEvent else None
    if tag == "!!js":
        if not (text and text.strip()):
            raise ComposerError("!!js needs an expression, as text", node.place, QUOTE_JS, code="syntax")
        node.value = Js(text)
    elif tag in TAGS and not dsh:
        _apply_ours(node, tag, text)
    elif text is not None and tag in ("!", "!!str"):
        node.value = text
    elif text is not None and tag in _SCALAR_TYPES:
        node.value = dsh_scalar(text) if dsh else core_scalar(text)
        if type(node.value) not in _SCALAR_TYPES[tag] or (dsh and event.style and not text):
            raise ComposerError(f"this is not a valid {tag}", node.place, "remove the tag", code="bad-tag")
    elif (tag, type(node.value)) not in (("!!map", dict), ("!!seq", list)):
        known = ["!!js"] if dsh else list(TAGS)
        fix = suggest(tag, known, f"use {', '.join(known)}, or quote text that starts with `!`")
        # It may be a password that starts with `!`, so only the quoted line shows it.
        where = " in the dsh dialect" if dsh else ""
        raise ComposerError(f"unknown tag{where}", node.place, fix, code="unknown-tag")


def _apply_ours(node: Node, tag: str, text: str | None) -> None:
    if tag in _REFERENCES:
        kind, example = _REFERENCES[tag]
        if not (text and text.strip()) or "${" in text:
            message = f"{tag} takes one name, written out"
            raise ComposerError(message, node.place, f"write it as in `{example}`", code="bad-tag")
        node.value = kind(text.strip())
    elif tag in ("!secret", "!plain"):
        # Merges and expressions make new nodes with the same origin, so this is kept by origin.
        for _, leaf in node.walk():
            if type(leaf.value) not in (dict, list):
                node.source.settled.setdefault((leaf.mark.line, leaf.mark.column), tag == "!secret")
    elif tag == "!append" and type(node.value) is not list:
        raise ComposerError("!append takes a list", node.place, "write `!append [item]`", code="bad-tag")
    else:
        node.tag, node.source.has_patch_tags = tag, True
