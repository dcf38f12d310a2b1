"""Sets up Python's logging from a `dictConfig`, before any other row starts. Its handlers get no secrets."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterator
from copy import copy
from logging.config import dictConfig
from typing import Any

from composer.diagnostics import ComposerError, Diagnostic, Secrets, suggest
from composer.documents import KeyPath, join_path
from composer.graph.checks import CheckContext
from composer.graph.faults import describe_error
from composer.runtime import Context
from composer.runtime.loader import Loader

inject = ["loader"]
starts_first = True

# The plugins are imported by now, and `disable_existing_loggers` would silence all of theirs.
_DEFAULTS = {"version": 1, "disable_existing_loggers": False}
_SECTIONS = ["formatters", "filters", "handlers", "loggers", "root"]
_STANDARD_ATTRIBUTES = frozenset(vars(logging.makeLogRecord({})))


def check_plan(ctx: CheckContext, config: Any) -> Iterator[Diagnostic]:
    """Find misspelt names without applying anything, so that `check` sees them and a reload is refused."""

    def unknown(kind: str, name: object, known: Collection[str], path: KeyPath) -> Iterator[Diagnostic]:
        # `cfg://` and `ext://` refer to objects that only `dictConfig` can find.
        if isinstance(name, str) and name not in known and "://" not in name:
            fix = suggest(name, known, f"use one of {', '.join(known)}" if known else f"add it to `{kind}s`")
            message = f'logging has no {kind} "{name}"'
            yield Diagnostic(message, ctx.place(*path), fix, code="logging-name", subject=name)

    def no_mapping(name: str, path: KeyPath) -> Diagnostic:
        fix = "write it as `logging.config.dictConfig` takes it"
        return Diagnostic(
            f"`{name}` must be a mapping", ctx.place(*path), fix, code="logging-shape", subject=name
        )

    if not isinstance(config, dict):
        yield no_mapping("config", ())
        return
    for key, value in config.items():
        yield from unknown("setting", key, [*_DEFAULTS, *_SECTIONS, "incremental"], (key,))
        if key in _SECTIONS and not isinstance(value, dict):
            yield no_mapping(key, (key,))
            return
    for path, entry in _loggers_and_handlers(config):
        if not isinstance(entry, dict):
            yield no_mapping(join_path(path), path)
            continue
        yield from unknown("level", entry.get("level"), logging.getLevelNamesMapping(), (*path, "level"))
        for key, section in (("formatter", "formatters"), ("filters", "filters"), ("handlers", "handlers")):
            names = entry.get(key)
            for name in names if isinstance(names, list) else [names]:
                yield from unknown(section.removesuffix("s"), name, config.get(section, ()), (*path, key))


def apply(ctx: Context, config: dict[str, Any]) -> None:
    loggers = [logging.getLogger(name) for name in {"", "composer", *config.get("loggers", ())}]
    for logger in loggers:
        ctx.effect(_restorer(logger))
    earlier = {handler for logger in loggers for handler in logger.handlers}
    if "level" in config.get("root", ()):  # The command line has given our logger a level of its own.
        logging.getLogger("composer").setLevel(logging.NOTSET)
    try:
        dictConfig(_DEFAULTS | config)
    except (ValueError, TypeError, AttributeError, ImportError) as error:
        cause = f": {describe_error(error.__cause__)}" if error.__cause__ else ""
        fix = "mend its config, which is that of `logging.config.dictConfig`"
        raise ComposerError(
            f"{error}{cause}", ctx.loader.composition.row(ctx.id).config.place, fix
        ) from error
    for handler in {handler for logger in loggers for handler in logger.handlers} - earlier:
        ctx.effect(_hide_secrets_from(handler, ctx.loader))
    ctx.loader.apply_log_level()


def _hide_secrets_from(handler: logging.Handler, loader: Loader) -> Callable[[], None]:
    """A filter would change the record for other people's handlers too, and not every handler uses a formatter."""
    emit = handler.emit

    def emit_scrubbed(record: logging.LogRecord) -> None:
        try:
            scrubbed = _scrubbed(record, loader.composition.secrets)
        except Exception:  # A message that does not fit its arguments must not fail the code that logs it.
            handler.handleError(logging.makeLogRecord({"msg": loader.composition.secrets.scrub(str(record))}))
        else:
            emit(scrubbed)

    vars(handler)["emit"] = emit_scrubbed
    return lambda: vars(handler).update(emit=emit)


def _scrubbed(record: logging.LogRecord, secrets: Secrets) -> logging.LogRecord:
    """A copy without secrets. It keeps its shape where it can, since a formatter may read `args` or a dict."""
    safe = copy(record)
    extra = {name: value for name, value in vars(record).items() if name not in _STANDARD_ATTRIBUTES}
    vars(safe).update(secrets.hide(extra))
    if isinstance(record.msg, dict):
        safe.msg = secrets.hide(record.msg)
    elif (message := secrets.scrub(record.getMessage())) != record.getMessage():
        if isinstance(record.args, tuple):
            safe.args = tuple(secrets.scrub(arg) if isinstance(arg, str) else arg for arg in record.args)
        if safe.getMessage() != message:
            safe.msg, safe.args = message, ()
    traceback = logging.Formatter().formatException(record.exc_info) if record.exc_info else record.exc_text
    if traceback and (text := secrets.scrub(traceback)) != traceback:
        safe.exc_info, safe.exc_text = None, text
    safe.stack_info = record.stack_info and secrets.scrub(record.stack_info)
    return safe


def _loggers_and_handlers(config: dict[str, Any]) -> Iterator[tuple[KeyPath, Any]]:
    yield ("root",), config.get("root", {})
    for section in ("loggers", "handlers"):
        for name, entry in config.get(section, {}).items():
            yield (section, name), entry


def _restorer(logger: logging.Logger) -> Callable[[], None]:
    level, propagate = logger.level, logger.propagate
    handlers, filters = [*logger.handlers], [*logger.filters]

    def restore() -> None:
        for handler in logger.handlers:
            if handler not in handlers:
                handler.close()
        logger.handlers, logger.filters, logger.propagate = handlers, filters, propagate
        logger.setLevel(level)

    return restore
