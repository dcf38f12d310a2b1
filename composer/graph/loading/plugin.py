"""Read what a plugin declares."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from composer.diagnostics import ComposerError
from composer.graph.loading.signatures import Parameter, read_signature
from composer.graph.services import service_name, service_names
from composer.graph.typing_rules import is_service_type

if TYPE_CHECKING:
    from composer.config import Composition


class Plugin(NamedTuple):
    """Services go by the plugin's own names here."""

    apply: Callable[..., Any]
    takes_config: bool
    inject: tuple[str, ...]
    optional: tuple[str, ...]
    provides: tuple[str, ...]
    types: dict[str, Any]
    """The type of each service, if `provides` is a mapping."""
    parameters: tuple[Parameter, ...]
    """Those of `apply` that take services."""
    model: Any
    """The plugin's `Config`: a pydantic model, a dataclass or None."""
    check: Callable[..., Any] | None
    definition: object
    """The module or object itself."""


def describe_plugin(found: Any, name: str) -> Plugin:
    apply = getattr(found, "apply", None)
    if apply is None and inspect.isroutine(found):
        apply = found
    if not callable(apply):
        fix = "define `def apply(ctx, config): ...` in it"
        if callable(found):
            fix = "to build it as a service, write `factory` in the place of `name`"
        raise ComposerError(f'"{name}" has no `apply`', fix=fix, code="no-apply")
    model = getattr(found, "Config", None)
    if model is not None and not _is_model(model):
        fix = "write `class Config(BaseModel)`, or put `@dataclass` above it"
        raise _misshapen("Config", name, "is neither a pydantic model nor a dataclass", fix)
    inject, optional = _services(found, "inject", name), _services(found, "optional", name)
    provides, types = _services(found, "provides", name), getattr(found, "provides", None)
    types = {service_name(own): kind for own, kind in types.items()} if isinstance(types, dict) else {}
    takes_config, parameters = _read_apply(apply, model, name)
    check = getattr(found, "check_plan", None)
    return Plugin(apply, takes_config, inject, optional, provides, types, parameters, model, check, found)


def peek_provides(name: str, composition: Composition) -> tuple[str, ...]:
    """What a plugin would provide, read from its text: it is disabled, or fails when imported."""
    import ast

    module, attributes = composition.secrets.declarations.locate(name)
    with suppress(OSError, SyntaxError, ValueError, TypeError, AttributeError):
        body = ast.parse(module.path.read_bytes()).body if module else []
        for attribute in attributes:
            body = next((n.body for n in body if isinstance(n, ast.ClassDef) and n.name == attribute), [])
        for node in body:
            if isinstance(node, ast.Assign | ast.AnnAssign) and (value := node.value):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                if ast.unparse(target) == "provides":
                    names = (
                        ast.List([key for key in value.keys if key]) if isinstance(value, ast.Dict) else value
                    )
                    return service_names(ast.literal_eval(names))
    return ()


def _services(plugin: object, key: str, name: str) -> tuple[str, ...]:
    try:
        names = getattr(plugin, key, ())
        return () if names == () else service_names(names)
    except (TypeError, AttributeError):
        raise _misshapen(key, name, "must list names", f'write `{key} = ["db"]`') from None


def _read_apply(apply: Callable[..., Any], model: Any, name: str) -> tuple[bool, tuple[Parameter, ...]]:
    """Whether `apply` takes the config, and its parameters that take services."""
    code = getattr(apply, "__code__", None)
    if code and code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR):
        fix = "return instead, and clean up with `ctx.effect`; or name it as a `factory`"
        raise _misshapen("apply", name, "yields", fix)
    signature = read_signature(apply)
    leading = signature.positional[:2]
    takes_context = leading[0].name != "self" if leading else signature.more_positional is not None
    services: tuple[Parameter, ...] = ()
    for parameter in signature.parameters[len(leading) :]:
        if parameter.is_required or is_service_type(parameter.annotation):
            services += (parameter,)
    if not takes_context or (services and services[0].is_positional_only):
        fix = "write `apply(ctx, config)` or `apply(ctx)`; in a class, as a static or class method"
        raise _misshapen("apply", name, "takes the wrong arguments", fix)
    if len(leading) == 2 and model is None and leading[1].annotation is not Any:
        _check_takes_plain_data(leading[1], name)
    return len(leading) == 2 or signature.more_positional is not None, services


def _check_takes_plain_data(second: Parameter, name: str) -> None:
    """That is what the second parameter gets, in a plugin with no `Config`."""
    if _is_meant_as_service(second):
        fix = f"write `apply(ctx, *, {second.name}: ...)` to get a service, or name the class `Config`"
        raise _misshapen("apply", name, f'would get its config as "{second.name}"', fix)
    if _is_model(kind := second.annotation):
        problem = f"takes a {kind.__name__}, and would get plain data"
        raise _misshapen("apply", name, problem, f"add `Config = {kind.__name__}` to the plugin")


def _is_model(kind: Any) -> bool:
    return hasattr(kind, "model_fields") or is_dataclass(kind)


def _is_meant_as_service(second: Parameter) -> bool:
    if second.name.lstrip("_") in ("config", "cfg", "conf", "options", "settings"):
        return False
    kind = second.annotation
    return is_service_type(kind) and not (isinstance(kind, type) and issubclass(kind, Mapping))


def _misshapen(part: str, name: str, problem: str, fix: str) -> ComposerError:
    return ComposerError(f'`{part}` of "{name}" {problem}', fix=fix, code="bad-plugin", subject=part)
