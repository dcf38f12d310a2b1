"""Provides `http`: the connections that every plugin shares, and the guarded download."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, IPvAnyNetwork, field_validator

from composer import Context, __version__
from composer.services.http import Download

if TYPE_CHECKING:
    import httpx

provides = ["http"]


class Config(BaseModel, title="Connections"):
    user_agent: str = Field(
        f"dsh-composer/{__version__}",
        pattern=r"^[!-~]([ -~]*[!-~])?$",
        description="Sent with every request.",
    )
    proxy: str | None = Field(
        None, description="A proxy's URL, in place of $HTTPS_PROXY. This machine and $NO_PROXY bypass it."
    )
    allow_networks: list[IPvAnyNetwork] = Field(
        [], description="Addresses or networks that are not public, and that a model's URLs may still reach."
    )

    @field_validator("proxy")
    @classmethod
    def _is_a_proxy(cls, proxy: str | None) -> str | None:
        if not (proxy := (proxy or "").strip()):
            return None
        with suppress(ValueError):
            url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            has_address = url.hostname and url.port != 0 and " " not in url.netloc
            if has_address and url.scheme in ("http", "https", "socks5", "socks5h"):
                return proxy
        raise ValueError("should be an http://, https:// or socks5:// URL, such as http://127.0.0.1:7890")


class Connections:
    def __init__(self, ctx: Context, config: Config) -> None:
        self._ctx = ctx
        self._config = config
        self._client: httpx.AsyncClient | None = None

    @property
    def client(self) -> httpx.AsyncClient:
        if self._client is None:
            from composer.host.wire.http.pool import Pool, new_client

            self._client = new_client(Pool(self._config.proxy), self._config.user_agent)
        return self._client

    @property
    def proxy(self) -> str | None:
        return self._config.proxy

    async def download(
        self, url: str, *, max_bytes: int, timeout: float = 30, https_only: bool = False
    ) -> bytes:
        return (await self.fetch(url, max_bytes=max_bytes, timeout=timeout, https_only=https_only)).data

    async def fetch(
        self, url: str, *, max_bytes: int, timeout: float = 30, https_only: bool = False
    ) -> Download:
        from composer.host.wire.http.download import Downloader

        config = self._config
        downloader = Downloader(config.user_agent, config.proxy, config.allow_networks, self._ctx.selection)
        return await downloader.download(url, max_bytes, timeout, https_only)

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()


def apply(ctx: Context, config: Config) -> None:
    connections = Connections(ctx, config)
    ctx.effect(connections.close)
    ctx.provide("http", connections)
