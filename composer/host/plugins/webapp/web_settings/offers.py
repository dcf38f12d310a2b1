"""The API that offers text recognition and keyless search, where nothing else can see or search."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from composer import Context
from composer.host.plugins.webapp.web_settings.saving import Saver
from composer.host.site.reports import apply_and_report
from composer.services.web_server import RequestError, read_json

if TYPE_CHECKING:
    from starlette.requests import Request


@dataclass
class Accepted:
    id: str


@dataclass(frozen=True)
class Offers:
    ctx: Context
    saver: Saver

    async def listing(self, _: Request) -> list[dict[str, Any]]:
        from composer.host.extras.offers import offers

        return [
            {
                "id": offer.id,
                "fills": offer.fills,
                "title": offer.title,
                "explanation": offer.explanation,
                "installCommand": offer.install_command,
            }
            for offer in await offers(self.ctx)
        ]

    async def accept(self, request: Request) -> dict[str, Any]:
        """Switch an offer's row on. The page never installs anything: it shows the command."""
        from composer.host.extras.offers import accept, offers

        accepted = await read_json(request, Accepted)
        async with self.saver.editing():
            if not any(
                offer.id == accepted.id and not offer.install_command for offer in await offers(self.ctx)
            ):
                raise RequestError(f'"{accepted.id}" cannot be switched on now', "load the page again")
            edit = partial(asyncio.to_thread, accept, self.ctx.selection, accepted.id)
            return await apply_and_report(self.ctx, edit)
