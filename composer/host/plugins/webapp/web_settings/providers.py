"""The providers' API: list, add, change and remove them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from composer import Context, Row
from composer.diagnostics import hide_in_text
from composer.documents import fold
from composer.host.plugins.webapp.web_settings.default_model import DefaultChoice
from composer.host.plugins.webapp.web_settings.keys import Keys
from composer.host.plugins.webapp.web_settings.saving import Saver
from composer.host.site.model_menu import model_menu
from composer.services.errors import Setting
from composer.services.llm import Llm, Provider
from composer.services.web_server import RequestError, read_json

if TYPE_CHECKING:
    from starlette.requests import Request

    from composer.editing.rows import Edit


@dataclass
class ProviderEdit:
    """What is left empty stays as it is."""

    id: str
    url: str = ""
    api: str = ""
    key: str = field(default="", repr=False)
    models: list[str] = field(default_factory=list)
    seeing: list[str] = field(default_factory=list)
    """The models that take images."""
    adds: bool = False
    """Whether the page took it for a new one."""
    loaded: dict[str, str] = field(default_factory=dict)
    """The `url` and `api` that the page showed."""


@dataclass(frozen=True)
class Providers:
    ctx: Context
    saver: Saver
    keys: Keys
    default: DefaultChoice

    async def listing(self, _: Request) -> dict[str, Any]:
        menu, llm = await model_menu(self.ctx), await self.ctx.need("llm", Llm)
        return {"menu": menu, "providers": [self._described(llm, provider) for provider in llm.providers()]}

    async def save(self, request: Request) -> dict[str, Any]:
        change = await read_json(request, ProviderEdit)
        async with self.saver.editing():
            edits, keys = self._edits(await self.ctx.need("llm", Llm), change)
            report = await self.saver.save(edits, keys)
        adopted = await self.default.consider(change.id) if report["inEffect"] else {}
        return {**report, **adopted, "remarks": report["remarks"] + adopted.get("remarks", [])}

    def uses(self, request: Request) -> list[str]:
        from composer.host.plugins.webapp.web_settings.uses import uses_of

        return list(map(str, uses_of(self.ctx.loader, [request.query_params.get("id", "")])))

    async def remove(self, request: Request) -> dict[str, Any]:
        from composer.editing.rows import RESET, Edit

        name = request.query_params.get("id", "")
        async with self.saver.editing():
            provider = _find(await self.ctx.need("llm", Llm), name)
            if not (provider and provider.settings and self._is_removable(provider)):
                raise RequestError(
                    f'"{name}" is not defined by settings.yaml alone', "see the Composition page"
                )
            return await self.save_releasing([Edit(provider.settings.row, provider.settings.path, RESET)])

    async def save_releasing(self, edits: list[Edit], keys: dict[str, str] | None = None) -> dict[str, Any]:
        """Save the edits. If they take providers out, the settings that name those change in the same save."""
        from composer.host.plugins.webapp.web_settings.uses import takes_out, uses_of

        llm: Llm | None = self.ctx.get("llm")
        leaving = [
            provider.id
            for provider in (llm.providers() if llm else ())
            if provider.settings and takes_out(edits, provider.settings) and self._is_removable(provider)
        ]
        if not leaving:
            return await self.saver.save(edits, keys)
        uses = list(uses_of(self.ctx.loader, leaving))
        releases = [edit for use in uses for edit in use.edits()]
        successor = await self.default.successor_edits(leaving)
        released = list(map(str, uses))
        report = await self.saver.save([*releases, *successor, *edits], keys)
        return {**report, "released": released, "default": self.default.provider if successor else None}

    def _edits(self, llm: Llm, change: ProviderEdit) -> tuple[list[Edit], dict[str, str]]:
        """The edits to the settings, and the key to store."""
        from composer.editing.rows import Edit
        from composer.host.plugins.webapp.web_settings.merging import Merge

        known = _find(llm, change.id)
        if known is None and not (change.id and change.url):
            raise RequestError("a new provider needs a name and a base URL")
        if known and known.named and change.adds:
            raise RequestError(f'there is a provider named "{change.id}" already')
        row, here, _ = (known and known.settings) or _setting_of_new(llm, change.id)
        values = _model_fields(change)
        key_name = known and known.api_key_env
        # A key that was never named goes only to the catalogue's own server, so another needs a name of its own.
        is_moved = bool(change.url) and not self._names_its_key(known)
        if change.key and (is_moved or not key_name):
            key_name = values["apiKeyEnv"] = self.keys.free_name(change.id, llm.providers())
        edits = [Edit(row, (*here, name), value) for name, value in values.items() if value]
        shown = self._described(llm, known) if known and known.named else {}
        for name, key, typed in (("url", "baseURL", change.url), ("api", "api", change.api)):
            if typed:
                loaded = change.loaded.get(name, shown.get(name))
                edits += Merge(row).edits((*here, key), loaded, typed, shown.get(name), None)
        if not edits and not (known and known.named):
            edits = [Edit(row, here, {})]
        return edits, {key_name: change.key} if change.key and key_name else {}

    def _described(self, llm: Llm, provider: Provider) -> dict[str, Any]:
        info, connected = llm.key_info(provider), llm.is_connected(provider)
        return {
            "id": provider.id,
            "name": provider.name or provider.id,
            "api": provider.api,
            "url": hide_in_text(provider.base_url),
            "named": provider.named or connected,
            "connected": connected,
            "keyName": provider.api_key_env,
            "keySource": info and info.source,
            "stamp": self.keys.stamp(provider),
            "row": provider.settings and provider.settings.row,
            "editable": bool(self._definitions(provider)),
            "removable": self._is_removable(provider),
        }

    def _definitions(self, provider: Provider) -> list[str]:
        """The kind of each layer that defines this provider or changes it. Empty if it is a whole row."""
        if not (provider.settings and provider.settings.path):
            return []
        path = ("config", *provider.settings.path)
        return [past.kind for past in self._row(provider.settings.row).history if past.at(path)]

    def _is_removable(self, provider: Provider) -> bool:
        return set(self._definitions(provider)) == {"settings"}

    def _names_its_key(self, provider: Provider | None) -> bool:
        if not (provider and provider.settings and provider.api_key_env):
            return False
        written = self._row(provider.settings.row).config.at(provider.settings.path)
        keys = written.value if written and isinstance(written.value, dict) else ()
        return fold("apiKeyEnv") in map(fold, keys)

    def _row(self, row_id: str) -> Row:
        return self.ctx.loader.composition.row(row_id)


def _find(llm: Llm, name: str) -> Provider | None:
    return next((provider for provider in llm.providers() if provider.id == name), None)


def _setting_of_new(llm: Llm, name: str) -> Setting:
    """A new provider goes into the row from whose `providers` this `llm` has its others."""
    for provider in llm.providers():
        if provider.settings and provider.settings.path[:1] == ("providers",):
            return Setting(provider.settings.row, ("providers", name))
    raise RequestError('no row of the plugin "llm-pi-ai" is running', "see the Composition page")


def _model_fields(change: ProviderEdit) -> dict[str, Any]:
    sight = {"input": ["text", "image"]}
    if not change.models:  # The server is asked for its list.
        return {"modelOverrides": dict.fromkeys(change.seeing, sight)}
    names = dict.fromkeys([*change.models, *change.seeing])
    return {"models": [{"id": name, **(sight if name in change.seeing else {})} for name in names]}
