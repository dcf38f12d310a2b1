"""Store and remove API keys. The page is told where a key is kept, and never its value."""

from __future__ import annotations

import hmac
import re
import secrets
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from composer import ComposerError, Context, Diagnostic
from composer.host.keys.names import check_key_name, is_key_name
from composer.services.credentials import CredentialError, Credentials
from composer.services.llm import Provider
from composer.services.web_server import RequestError, read_json

if TYPE_CHECKING:
    from starlette.requests import Request


@dataclass
class Named:
    name: str = field(repr=False)


class Keys:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._salt = secrets.token_bytes()

    async def status(self, request: Request) -> dict[str, str | None]:
        if not is_key_name(name := (await read_json(request, Named)).name):
            raise RequestError("The box above takes the key's name. The key itself goes here.")
        credentials = await self._ctx.need("credentials", Credentials)
        found = credentials.get(name)
        return {"source": found.source if found else None}

    async def remove(self, request: Request) -> None:
        credentials = await self._ctx.need("credentials", Credentials)
        await credentials.remove((await read_json(request, Named)).name)
        self._ctx.web_server.publish("settings/keys")

    def faults(self) -> list[Diagnostic]:
        """Why the file of keys cannot be read, if it cannot."""
        try:
            if credentials := self._ctx.get("credentials"):
                credentials.check()
        except ComposerError as error:
            return error.diagnostics
        return []

    def free_name(self, owner: str, providers: Iterable[Provider]) -> str:
        """A name for `owner`'s key. It holds no key yet, and neither the catalogue nor any row reads one from it."""
        from composer.host.wire.models.catalogue import CATALOGUE

        taken = {provider.api_key_env for provider in (*providers, *CATALOGUE.values())}
        for step in self._ctx.loader.plan.steps.values():  # With their defaults, and those of disabled rows.
            taken.update(re.findall(r"\w+_API_KEY", f"{step.config} {step.row.config.plain()}"))
        credentials = self._ctx.get("credentials")
        stem = re.sub(r"^(?=\d)|\W", "_", owner.upper(), flags=re.ASCII)
        name, number = f"{stem}_API_KEY", 1
        while name in taken or (credentials and credentials.get(name)):
            number += 1
            name = f"{stem}_{number}_API_KEY"
        return name

    def stamp(self, provider: Provider) -> str:
        """A text that changes with whatever a provider is sent to let us in, and from which none can be guessed."""
        key = provider.api_key
        with suppress(CredentialError):
            if not key and provider.api_key_env and (credentials := self._ctx.get("credentials")):
                key = getattr(credentials.get(provider.api_key_env), "value", None)
        secret = repr((key, provider.base_url, dict(provider.headers)))
        return hmac.new(self._salt, secret.encode(), "sha256").hexdigest()[:16]

    def check(self, keys: Mapping[str, str]) -> None:
        from composer.host.keys.file_format import usable_key

        for name, value in keys.items():
            check_key_name(name)
            if not usable_key(value, "the key"):
                raise RequestError("the key is empty")

    @asynccontextmanager
    async def storing(self, keys: Mapping[str, str]) -> AsyncIterator[None]:
        """Store keys by name, and put back what was there if the block fails."""
        async with AsyncExitStack() as undo:
            for name, value in keys.items():
                credentials = await self._ctx.need("credentials", Credentials)
                old = credentials.get(name, stored=True)
                await credentials.set(name, value)
                if old and old.source == "file":
                    undo.push_async_callback(credentials.set, name, old.value)
                else:
                    undo.push_async_callback(credentials.remove, name)
            yield
            undo.pop_all()
        if keys:
            self._ctx.web_server.publish("settings/keys")
