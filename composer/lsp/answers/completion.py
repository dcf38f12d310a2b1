"""What can be typed at a position."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from composer.config import Row
from composer.config.layers import named_patches
from composer.config.locations import shipped_bundles
from composer.config.patches.fields import (
    FIELDS,
    JSONPATCH_OPERATIONS,
    PATCH_FIELDS,
    REPLACE_FIELDS,
    RESTART_POLICIES,
    ROW_FIELDS,
)
from composer.config.profiles import PROFILE_KEYS, profile_names
from composer.diagnostics import Source
from composer.documents import TAGS, fold, inline_text, scalar_text
from composer.documents.nodes import Position
from composer.graph.services import split_isolated
from composer.lsp.analysis import Analysis
from composer.lsp.answers.mentions import written_services
from composer.lsp.reading.cursor import typing_at
from composer.lsp.reading.spans import Span
from composer.lsp.reading.spots import Spot, spot_of
from composer.shipped import SHIPPED
from composer.views.known_keys import known_keys

Kind = Literal["key", "row", "service", "tag", "value"]
MOST_OFFERS = 100
_FIELDS_OF = {"patch": PATCH_FIELDS, "row": ROW_FIELDS, "replacement": REPLACE_FIELDS}
_DSH_FIELDS = ("id", "name", "config", "disabled", "inject", "group", "isolate", "insert")
_RESOLVERS = {
    "oc.env": "An environment variable: ${oc.env:NAME} or ${oc.env:NAME,default}",
    "home": "A path in the home",
    "file": "The text of a file, kept secret",
}


class Offer(NamedTuple):
    label: str
    kind: Kind
    text: str
    detail: str = ""
    description: str = ""


class Completions(NamedTuple):
    span: Span
    """What an offer replaces."""
    offers: list[Offer]
    is_partial: bool
    """Whether to ask again as more is typed."""


def complete(analysis: Analysis, source: Source, position: Position) -> Completions | None:
    typing = typing_at(source.lines, position)
    if not (typing and source.path and (spot := spot_of(typing.cursor, source, analysis.composition))):
        return None
    line, typed = source.lines[position.line], typing.typed
    span = Span(source.path, position.line, typing.start, typing.end, line)
    if typed.startswith("${"):
        offers = list(_in_expression(analysis, spot, typed[2:]))
        typed = typed[2:].rpartition(".")[2]
        rest = re.split(r"[^\w-]", line[position.column :], maxsplit=1)[0]
        span = span._replace(start=position.column - len(typed), end=position.column + len(rest))
    elif typed.startswith("!"):
        tags = ["!!js"] if analysis.composition.is_dsh else TAGS
        offers = [Offer(tag, "tag", f"{tag} ", description=TAGS[tag]) for tag in tags]
    else:
        offers = list(_in_profile(analysis, spot) if spot.area == "profile" else _in_entry(analysis, spot))
        if typing.cursor.word.is_key and not line[typing.end :].startswith(":"):
            offers = list(map(_with_colon, offers))
    if is_partial := len(offers) > MOST_OFFERS:
        matches = [offer for offer in offers if fold(typed) in fold(offer.label)]
        offers = sorted(matches, key=lambda offer: not offer.label.startswith(typed))[:MOST_OFFERS]
    return Completions(span, offers, is_partial)


def _in_profile(analysis: Analysis, spot: Spot) -> Iterable[Offer]:
    composition = analysis.composition
    if spot.role == "field":
        return _new_keys(
            spot, [Offer(key, "key", key, description=text) for key, text in PROFILE_KEYS.items()]
        )
    match spot.path[0]:
        case "extends":
            return _values(profile_names(composition.home, composition.project))
        case "bundles" | "without":
            return _values(shipped_bundles())
        case "patches":
            return _values(named_patches(composition.project))
        case "home":
            return _values([True, False])
    return ()


def _in_entry(analysis: Analysis, spot: Spot) -> Iterable[Offer]:
    field, role = str(spot.path[0]), spot.role
    if role == "field":
        fields = _FIELDS_OF[spot.area]
        if analysis.composition.is_dsh:
            fields = tuple(key for key in fields if key in _DSH_FIELDS)
        return _new_keys(
            spot, [Offer(key, "key", key, description=FIELDS[key].description) for key in fields]
        )
    if role == "row":
        rows = analysis.composition.by_id.values() if spot.area == "patch" else ()
        return [Offer(row.id, "row", scalar_text(row.id), _kind_of(row)) for row in rows]
    # An item that is alone on its line has been read as a key.
    is_item = spot.word.is_key and isinstance(spot.path[-2], int)
    if role == "service" or (role == "own-service" and is_item):
        return () if field == "provides" else _services(analysis, spot)
    if role == "own-service":
        return _new_keys(spot, _own_services(analysis, spot))
    if role == "code":
        return _plugins(spot) if field == "name" and not analysis.composition.is_dsh else ()
    if field == "config":
        if role == "key":
            return [
                *_new_keys(spot, _config_keys(analysis, spot)),
                *(_choices(analysis, spot) if is_item else ()),
            ]
        return _choices(analysis, spot)
    return _field_values(spot)


def _field_values(spot: Spot) -> Iterable[Offer]:
    match spot.path:
        case ("restart",):
            return _values(RESTART_POLICIES)
        case ("close",):
            return _values([False])
        case (str(field),) if field in FIELDS and bool in FIELDS[field].types:
            return _values([True, False])
        case ("jsonpatch", _, _) if spot.word.is_key:
            return _new_keys(spot, [Offer(key, "key", key) for key in ("op", "path", "value", "from")])
        case ("jsonpatch", _, "op"):
            return _values(JSONPATCH_OPERATIONS)
    return ()


def _config_keys(analysis: Analysis, spot: Spot) -> list[Offer]:
    path = spot.path[1:-1]
    if step := analysis.step_of(spot):
        from composer.views.reference import keys_at

        if keys := keys_at(step, path):
            return [Offer(key.key, "key", scalar_text(key.key), key.type, key.description) for key in keys]
    row = analysis.row_of(spot)
    return [
        Offer(key, "key", scalar_text(key))
        for key in (known_keys(analysis.composition, row, path) if row else ())
    ]


def _choices(analysis: Analysis, spot: Spot) -> list[Offer]:
    path = spot.path[1:-1] if spot.word.is_key else spot.path[1:]
    while path and isinstance(path[-1], int):
        path = path[:-1]
    if not path or (step := analysis.step_of(spot)) is None:
        return []
    from composer.views.reference import key_at

    return _values(key.choices if (key := key_at(step, path)) else ())


def _services(analysis: Analysis, spot: Spot) -> list[Offer]:
    names: Iterable[str]
    if analysis.plan is None:
        names = [name for row in analysis.composition.by_id.values() for name in written_services(row)]
    elif step := analysis.plan.steps.get(spot.row_id or ""):
        names = analysis.plan.services_visible_to(step)
    else:
        names = [name for name in analysis.plan.providers if not split_isolated(name)[1]]
    return [Offer(name, "service", scalar_text(name)) for name in dict.fromkeys(names)]


def _own_services(analysis: Analysis, spot: Spot) -> list[Offer]:
    if (step := analysis.step_of(spot)) is None:
        return []
    declared = (*step.plugin.inject, *step.plugin.optional) if step.plugin else ()
    parameters = [want.name for want in step.wants if not want.is_in_config]
    names = step.offered if spot.path[0] == "provides" else (*declared, *parameters)
    return [Offer(name, "key", name) for name in dict.fromkeys(names)]


def _plugins(spot: Spot) -> list[Offer]:
    beside = sorted(spot.source.path.parent.glob("[!_]*.py")) if spot.source.path else []
    return _values([*(f"./{file.name}" for file in beside), *sorted(SHIPPED.plugins)])


def _in_expression(analysis: Analysis, spot: Spot, typed: str) -> Iterator[Offer]:
    """Only what a layer sets is offered, since an expression does not see a plugin's defaults."""
    composition = analysis.composition
    if composition.is_dsh or spot.area == "profile" or ":" in typed:
        return
    *path, _ = typed.lstrip(".").split(".")
    if dots := len(typed) - len(typed.lstrip(".")):
        path = [*map(str, (spot.row_id, *spot.path[1:])[:-dots]), *path]
    if not path:
        rows = (row for row in composition.by_id.values() if not row.is_group)
        yield from (Offer(row.id, "row", row.id, _kind_of(row)) for row in rows)
    prefix = typed[: typed.rfind(".") + 1]
    for name, text in (_RESOLVERS | dict.fromkeys(composition.profile.resolvers, "")).items():
        if name.startswith(prefix):
            yield Offer(f"{name}:", "value", f"{name.removeprefix(prefix)}:", description=text)
    if path and (row := composition.by_id.get(path[0])) and (node := row.config.at(path[1:])):
        for key, item in node.value.items() if type(node.value) is dict else ():
            shown = composition.secrets.shown(row, ("config", *path[1:], key), item)
            yield Offer(key, "key", key, inline_text(shown)[:60])


def _with_colon(offer: Offer) -> Offer:
    """In settings.yaml, a row's id is a key too."""
    return offer._replace(text=f"{offer.text}: ") if offer.kind in ("key", "row") else offer


def _new_keys(spot: Spot, offers: Iterable[Offer]) -> list[Offer]:
    present = set(map(fold, spot.siblings))
    return [offer for offer in offers if fold(offer.label) not in present]


def _values(values: Iterable[Any]) -> list[Offer]:
    texts = ((value, scalar_text(value)) for value in values)
    return [Offer(value if isinstance(value, str) else text, "value", text) for value, text in texts]


def _kind_of(row: Row) -> str:
    return "group" if row.is_group else row.name
