"""Fetch a URL that a model chose, without letting it reach this machine or its network."""

from __future__ import annotations

import asyncio
import socket
import ssl
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Network, IPv6Network, ip_address

import httpx

from composer import Selection, in_daemon_thread
from composer.host.files.reading import too_large
from composer.host.wire.http.addresses import FAKE_IP, Address, destination, is_public
from composer.host.wire.http.pool import new_client, new_transport, proxy_for
from composer.services.http import Download, DownloadError

MAX_REDIRECTS = 5
_SECONDS_PER_ADDRESS = 4


@dataclass(frozen=True)
class Downloader:
    user_agent: str
    proxy: str | None
    allowed: Sequence[IPv4Network | IPv6Network]
    selection: Selection

    async def download(self, text: str, max_bytes: int, timeout: float, https_only: bool) -> Download:
        try:
            async with asyncio.timeout(timeout):
                url = httpx.URL(text.strip())
                for hop in range(MAX_REDIRECTS + 1):
                    _check(url, https_only, "the URL redirects to another, and a url" if hop else "url")
                    if isinstance(found := await self._get(url, max_bytes), Download):
                        return found
                    url = url.join(found)
        except (TimeoutError, httpx.TimeoutException):
            raise DownloadError(f"the download did not finish in {timeout:g} s", code="TIMEOUT") from None
        except (httpx.InvalidURL, ValueError) as error:
            raise DownloadError(f"the URL is not valid: {error}", code="INVALID_URL") from None
        except (httpx.HTTPError, ssl.SSLError) as error:
            why = str(error) or "the connection was closed"
            raise DownloadError(f"the download failed: {why}", code="TRANSPORT") from None
        raise DownloadError(f"the URL redirects more than {MAX_REDIRECTS} times", code="REDIRECT")

    async def _get(self, url: httpx.URL, max_bytes: int) -> Download | str:
        """The content, or where a redirect leads."""
        addresses = await self._resolve(url)
        proxy = proxy_for(url, self.proxy)
        # A pool of its own: a connection to an address is verified for one name, and must serve no other.
        async with new_client(await new_transport(url.scheme == "https", proxy), self.user_agent) as client:
            client.headers["accept-encoding"] = "identity"
            client.timeout = httpx.Timeout(None)
            if proxy:
                response = await client.send(client.build_request("GET", url), stream=True)
            else:
                response = await _send_to(client, url, addresses)
            async with aclosing(response):
                if response.has_redirect_location:
                    return response.headers["location"]
                data = await _content(response, max_bytes)
                return Download(
                    str(url.copy_with(fragment=None)), response.headers.get("content-type", ""), data
                )

    async def _resolve(self, url: httpx.URL) -> list[Address]:
        host = url.raw_host.decode()
        try:
            found = await in_daemon_thread(partial(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM))
        except OSError:
            raise DownloadError(f"the host {host} was not found", code="UNKNOWN_HOST") from None
        addresses = list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
        for address in map(destination, addresses):
            if not is_public(address) and not any(address in network for network in self.allowed):
                raise self._refusal(host, address)
        return addresses

    def _refusal(self, host: str, address: Address) -> DownloadError:
        subject = host if host == str(address) else f"{host} is at {address}, which"
        message = f"{subject} is not a public address"
        network, condition = str(address), "if you trust it"
        if address in FAKE_IP and host != str(address):
            message += f": a proxy in fake-IP mode, such as Clash or Surge, maps every name into {FAKE_IP}"
            network, condition = str(FAKE_IP), "if you run one"
        command = self.selection.command("set", f"http.allowNetworks+={network}")
        return DownloadError(message, f"{condition}, run `{command}`", code="NOT_PUBLIC")


def _check(url: httpx.URL, https_only: bool, subject: str) -> None:
    schemes = ("https",) if https_only else ("http", "https")
    if url.scheme not in schemes or not url.host:
        raise DownloadError(f"{subject} must be {' or '.join(schemes)}", code="INVALID_URL")
    if url.userinfo:
        raise DownloadError(f"{subject} must not hold a user name or password", code="INVALID_URL")
    if not 0 <= (url.port or 0) < 2**16:
        raise DownloadError(f"{subject} must have a port below 65536", code="INVALID_URL")


async def _send_to(client: httpx.AsyncClient, url: httpx.URL, addresses: list[Address]) -> httpx.Response:
    """Connect to the very addresses that were checked: a second lookup could give others."""

    async def send(address: Address, seconds: float | None) -> httpx.Response:
        request = client.build_request(
            "GET",
            url.copy_with(host=str(address)),
            headers={"host": url.netloc.decode()},
            timeout=httpx.Timeout(None, connect=seconds),
            extensions={"sni_hostname": url.raw_host.decode()},
        )
        return await client.send(request, stream=True)

    *firsts, last = sorted(addresses, key=lambda address: address.version)
    for address in firsts:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await send(address, _SECONDS_PER_ADDRESS)
    return await send(last, None)


async def _content(response: httpx.Response, max_bytes: int) -> bytes:
    if not response.is_success:
        error = DownloadError(f"URL returned HTTP {response.status_code}", code="HTTP")
        error.status = response.status_code
        raise error
    # One chunk of gzip grows a thousandfold at most. Layers of it, or other codings, have no such bound.
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
        raise DownloadError(
            "the server compressed the file in a way that was not asked for", code="TRANSPORT"
        )
    refusal = DownloadError(too_large(max_bytes), code="TOO_LARGE")
    if int(response.headers.get("content-length", 0)) > max_bytes:
        raise refusal
    data = bytearray()
    async for chunk in response.aiter_bytes():
        if len(data) + len(chunk) > max_bytes:
            raise refusal
        data += chunk
    return bytes(data)
