"""The shape of a row's or a patch's own fields."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from composer.config.patches.merge import RESET
from composer.diagnostics import ComposerError, Diagnostic, absolute, did_you_mean, suggest, warning
from composer.diagnostics.secrets.values import Reference
from composer.documents import Js, Node

_NONE = type(None)


class RowField(NamedTuple):
    description: str
    types: tuple[type, ...] = (bool,)
    wanted: str = "true or false"


FIELDS = {
    "id": RowField("What patches call the row.", (str, int), "text"),
    "name": RowField(
        "A plugin: a shipped name, a module or a .py file. Beside a patch's id, a guard.", (str,), "text"
    ),
    "factory": RowField(
        "Any class or function, in the place of `name`. Its result is a service.", (str,), "text"
    ),
    "config": RowField(
        "The plugin's settings, or the factory's arguments. Mappings merge; anything else replaces.",
        (dict, list, str, Js, _NONE),
        "a mapping",
    ),
    "disabled": RowField("Keep the row from running.", (bool, int, str, Js, _NONE)),
    "required": RowField("Exit with 1 if the row cannot start, or fails later."),
    "inject": RowField(
        "More services to wait for; or a mapping from the row's own name for a service to its name here.",
        (list, dict, str, _NONE),
        "a list or a mapping of service names",
    ),
    "provides": RowField(
        "Another name for the row's only service; or a mapping from its own names to those here.",
        (dict, list, str, _NONE),
        "a service name, or a mapping of them",
    ),
    "group": RowField("Its `config` is a list of rows."),
    "isolate": RowField(
        "Services that exist only among this group's rows.",
        (list, dict, str, _NONE),
        "a list of service names",
    ),
    "close": RowField(
        "The method that closes a factory's result, or false.", (str, bool), "a method's name, or false"
    ),
    "enter": RowField("Enter the factory's result as a context manager."),
    "startTimeoutMs": RowField("The row's time to start.", (int, float), "a number of milliseconds"),
    "restart": RowField(
        "With on-failure, start the row again when it fails.", (str, bool), "on-failure or no"
    ),
    "insert": RowField("Rows to add.", ()),
    "remove": RowField("Delete the row."),
    "replace": RowField("Another plugin or factory for this row, with its config.", (dict,), "a mapping"),
    "jsonpatch": RowField("RFC 6902 operations on the row's config.", ()),
}
PATCHABLE = (
    "config",
    "disabled",
    "inject",
    "required",
    "provides",
    "isolate",
    "close",
    "enter",
    "startTimeoutMs",
    "restart",
)
ROW_FIELDS = ("id", "name", "factory", *PATCHABLE, "group")
PATCH_FIELDS = ("id", "name", "factory", *PATCHABLE, "insert", "jsonpatch", "remove", "replace")
REPLACE_FIELDS = tuple(key for key in ROW_FIELDS if key not in ("id", "group", "isolate"))
RESTART_POLICIES = ("on-failure", "no")
JSONPATCH_OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")

# What people guess, where the spelling does not lead to the real field.
_GUESSES = {
    **dict.fromkeys(
        ("set", "update", "merge", "patch", "options", "settings", "args", "kwargs", "params"), "config"
    ),
    **dict.fromkeys(("add", "append"), "insert"),
    **dict.fromkeys(("plugin", "module", "path"), "name"),
    **dict.fromkeys(("class", "type", "target", "_target_"), "factory"),
    "delete": "remove",
}
# Here the value must change with the name, so the fix is not one that an editor can apply.
_ADVICE = {
    **dict.fromkeys(("enabled", "enable"), "to switch a row off, write `disabled: true`"),
    "timeout": "a row's time to start is `startTimeoutMs`, in milliseconds; a plugin's settings go under `config:`",
}


def check_fields(entry: Node, known: Collection[str], diagnostics: list[Diagnostic]) -> dict[str, Node]:
    """The entry's known fields. Unknown ones are reported and dropped; ill-formed ones are errors."""
    fields: dict[str, Node] = {}
    for key, node in entry.value.items():
        if key not in known:
            message, fix = f'unknown field "{key}" is ignored', _meant(key, known)
            diagnostics.append(warning(message, node.key_place, fix, code="unknown-field", subject=key))
        elif node.tag == RESET and key not in PATCHABLE:
            message, fix = f"`{key}` cannot be reset, so the tag is ignored", "delete the tag, or the field"
            diagnostics.append(warning(message, node.place, fix, code="invalid-field", subject=key))
            untagged = node.holding(node.value)
            fields[key] = _checked(key, untagged) if FIELDS[key].types else untagged
        elif FIELDS[key].types and node.tag != RESET:
            fields[key] = _checked(key, node)
        else:
            fields[key] = node
    return fields


def check_belonging(given: dict[str, Node], is_group: bool, is_factory: bool) -> None:
    """Refuse a field that means nothing on this kind of row."""
    for key, node in given.items():
        if key in ("close", "enter") and not is_factory:
            message, fix = (
                "is for a row with `factory`",
                "a plugin cleans up with `ctx.effect` or `ctx.enter`",
            )
        elif key == "isolate" and not is_group:
            message, fix = (
                "is for a group",
                "put the rows that share the service into one, with `group: true`",
            )
        elif key in ("factory", "provides", "replace") and is_group:
            message, fix = "is not for a group", "give it to one of the group's rows"
        else:
            continue
        if node.tag != RESET:
            raise _invalid(key, message, node, fix, at_key=True)


def split_plugin_name(name: str) -> tuple[str, str]:
    """The module or file, and the object in it if there is one. A Windows path has a colon of its own."""
    module, _, attribute = name.rpartition(":")
    is_object = attribute.isidentifier() or all(map(str.isidentifier, attribute.split(".")))
    return (module, attribute) if module and is_object else (name, "")


def plugin_name(node: Node) -> str:
    """A row's `name` or `factory`, with a path made absolute from the file that names it."""
    name: str = node.value
    is_path = name.startswith((".", "/", "~")) or (
        ".py" in name and split_plugin_name(name)[0].endswith(".py")
    )
    if not is_path:
        return name
    file, _ = split_plugin_name(name)
    return str(absolute(file, node.source.path and node.source.path.parent)) + name.removeprefix(file)


def default_id(name: str, is_factory: bool = False) -> str:
    module, attribute = split_plugin_name(name)
    if attribute or module.endswith(".py"):
        return attribute or Path(module).stem
    return module.rpartition(".")[2] if is_factory else module


def _meant(key: str, known: Collection[str]) -> str | None:
    if key in _ADVICE:
        return _ADVICE[key]
    if (guess := _GUESSES.get(key)) and guess in known:
        return did_you_mean(key, guess)
    return suggest(key, known, f"a plugin's settings go under `config:`; the fields are {', '.join(known)}")


def _checked(key: str, node: Node) -> Node:
    _, types, wanted = FIELDS[key]
    value = node.value
    # A name may have been written with `!service` or `!import`, which means the same here.
    fits = type(value) in types or (isinstance(value, Reference) and str in types and key != "config")
    if key == "config" and type(value) is str:
        fits = value.startswith(("${", "???"))
    if not fits:
        example = "`config: {key: value}`, with a space after each colon" if key == "config" else wanted
        raise _invalid(key, f"takes {wanted}, and this is {node.kind}", node, f"write {example}")
    if key == "config":
        return node
    if key in ("id", "name", "factory"):
        text = str(value)
        if not text.strip() or not text.isprintable():
            raise _invalid(key, "must be one line of visible text", node, "type it again")
        return node if type(value) is str else node.holding(text)
    if key in ("inject", "provides", "isolate") and value is not None:
        return _service_names(key, node)
    if key == "startTimeoutMs" and not 0 < value < float("inf"):
        raise _invalid(key, "must be above 0", node, f"write {wanted}")
    if key == "restart" and value not in (*RESTART_POLICIES, False):
        raise _invalid(key, f"takes {wanted}", node, suggest(str(value), RESTART_POLICIES))
    if key == "close" and isinstance(value, str) and not value.isidentifier():
        raise _invalid(key, f"takes {wanted}", node, "write the name alone, as in `close: dispose`")
    return node


def _service_names(key: str, node: Node) -> Node:
    """`inject` as a list or a mapping, `isolate` as a list, and `provides` as one name or a mapping."""
    value = node.value
    if key == "isolate" and type(value) is dict:
        if label := next((item for item in value.values() if type(item.value) is not bool), None):
            raise _invalid(
                key, "takes true or false for each service", label, "to share one, rename it with `provides`"
            )
        value = [item.holding(name) for name, item in value.items() if item.value]
    elif key == "provides" and type(value) is list:
        if len(value) != 1:
            raise _invalid(
                key, "renames services, so it takes no list", node, "write `provides: {own: other}`"
            )
        return _name(key, value[0])
    elif isinstance(value, str):
        if key == "provides":
            return _name(key, node)
        value = [node.holding(value)]
    if type(value) is dict:
        value = {own: _name(key, item) for own, item in value.items()}
    else:
        value = [_name(key, item) for item in value]
    return Node(value, node.source, node.mark, node.key_mark, node.tag)


def _name(key: str, node: Node) -> Node:
    if node.tag == RESET:
        return node
    if not isinstance(node.value, str) or type(node.value) is Js or not node.value.strip():
        message = f"a service name is text, not {node.kind if node.value != '' else 'empty'}"
        raise ComposerError(message, node.place, f"write `{key}: db`", code="invalid-field", subject=key)
    return node.holding(str(node.value))


def _invalid(key: str, problem: str, node: Node, fix: str | None, at_key: bool = False) -> ComposerError:
    place = node.key_place if at_key else node.place
    return ComposerError(f"`{key}` {problem}", place, fix, code="invalid-field", subject=key)
