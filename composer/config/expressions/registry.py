"""Put our resolvers into OmegaConf's table, and lead an expression's calls to them.

That table serves the whole process, so ours stand in it under names of their own, such as `composer.oc.env`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, NamedTuple
from zlib import crc32

from omegaconf import Container, Node, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from omegaconf.resolvers import oc

from composer.config.composition import Composition
from composer.config.expressions.calls import with_resolvers_renamed
from composer.config.expressions.resolvers import OWN_RESOLVERS, OwnResolvers
from composer.diagnostics import ComposerError, Diagnostic

_REPLACED = (*OWN_RESOLVERS, "oc.decode", "oc.create")
_PICKING = ("oc.select", "oc.dict.keys", "oc.dict.values", "oc.deprecated")


class ResolverNames:
    """The names under which OmegaConf has the resolvers of one composition."""

    def __init__(self, composition: Composition) -> None:
        self._composition = composition
        self._registered = {name: f"composer.{name}" for name in _REPLACED}

    def applied_to(self, data: Any) -> Any:
        """A text, or plain data, whose expressions call the resolvers by those names."""
        if type(data) is dict:
            return {key: self.applied_to(item) for key, item in data.items()}
        if type(data) is list:
            return list(map(self.applied_to, data))
        return with_resolvers_renamed(data, self._renamed) if isinstance(data, str) else data

    def registered(self, name: str) -> str:
        if name in self._composition.profile.resolvers and name not in self._registered:
            self._registered[name] = self._import(name)
        return self._registered.get(name, name)

    def may_disguise(self, name: str) -> bool:
        """Whether a resolver can change a value without our seeing its arguments and its result."""
        return name not in (*_REPLACED, *_PICKING) and name not in self._composition.profile.resolvers

    def _renamed(self, written: str) -> str:
        """A name that is computed can be looked up only once OmegaConf has its value."""
        return f"${{composer.name:{written}}}" if "${" in written else self.registered(written)

    def _import(self, name: str) -> str:
        """Register one of the profile's `resolvers`."""
        from pkgutil import resolve_name

        from composer.config.importable import importable

        node, folders = self._composition.profile.resolvers[name], self._composition.import_folders
        # Two profiles in one process may give one name to two functions.
        alias = f"of{crc32(f'{folders}{node.value}'.encode())}.{name}"
        try:
            with importable(folders):
                return _register(alias, _noting_results(resolve_name(node.value)))
        except (Exception, SystemExit) as error:
            message = f'cannot load the resolver "{name}": {type(error).__name__}: {error}'
            fix = "name a function, as package.module:function"
            found = Diagnostic(message, node.place, fix, cause=error, code="invalid-resolver", subject=name)
            raise ComposerError([found]) from error


class _Evaluation(NamedTuple):
    """What our resolvers need to know of the expression that OmegaConf is working on."""

    names: ResolverNames
    own: OwnResolvers
    ask: Callable[[str], Any]
    """Gives the value of a stand-in."""
    failures: list[ComposerError]
    """What our resolvers have raised. OmegaConf passes on only its text."""


_current: ContextVar[_Evaluation] = ContextVar("evaluation")


@contextmanager
def evaluating(names: ResolverNames, own: OwnResolvers, ask: Callable[[str], Any]) -> Iterator[None]:
    """Within the block our resolvers serve one expression, and their errors come out as they were raised."""
    evaluation = _Evaluation(names, own, ask, [])
    token = _current.set(evaluation)
    try:
        yield
    except OmegaConfBaseException:
        if evaluation.failures:
            raise evaluation.failures[-1] from None
        raise
    finally:
        _current.reset(token)


def _call(name: str, *args: Any, _parent_: Container, _node_: Node) -> Any:
    names, own, ask, failures = _current.get()
    try:
        match name, args:
            case "value", [stand_in]:
                return ask(stand_in)
            case "name", [computed]:
                return names.registered(computed) if isinstance(computed, str) else computed
            # These two evaluate the expressions in what they are given, which must reach our resolvers too.
            case "oc.decode", [text]:
                value = oc.decode(names.applied_to(text), _parent_, _node_)
                own.note_result(args, value)
                return value
            case "oc.create", [given]:
                data = OmegaConf.to_container(OmegaConf.create(given)) if isinstance(given, str) else given
                own.note_result(args, data)
                return oc.create(names.applied_to(data), _parent_)
            case "oc.decode" | "oc.create", _:
                raise TypeError(f"{name} takes one argument; quote one that holds a comma")
        return own.call(name, args)
    except ComposerError as error:
        failures.append(error)
        raise


def _noting_results(resolver: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(resolver):
        raise TypeError("it is not a function")

    @wraps(resolver)  # OmegaConf reads the signature, to pass `_root_` and its like.
    def noting(*args: Any, **context: Any) -> Any:
        result = resolver(*args, **context)
        data = OmegaConf.to_container(result) if isinstance(result, Container) else result
        _current.get().own.note_result(args, data)
        return result

    return noting


def _register(name: str, function: Callable[..., Any]) -> str:
    OmegaConf.register_resolver(f"composer.{name}", function, replace=True, annotation_validation="off")
    return f"composer.{name}"


for _name in ("value", "name", *_REPLACED):
    _register(_name, partial(_call, _name))
