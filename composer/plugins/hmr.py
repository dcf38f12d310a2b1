"""Reloads the composition when one of its files, or a local plugin, changes.

It polls: a profile has a dozen files, and `stat` sees alike a save by rename, a file or folder that is new,
a link that moves, and a network or container mount that sends no notifications.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from pydantic import BaseModel, Field

from composer.config import Composition
from composer.diagnostics import Diagnostic, listed, short_path, warning
from composer.runtime import Change, Context

inject = ["loader"]

_SETTLE_SECONDS = 0.015
_VANISHED_SECONDS = 0.3
_CLOCK_SLACK_NS = 20_000_000
_MAX_DUTY = 0.05
_TORN = "changed-while-read"
_LAYER_EMPTIED = (
    "%s was emptied, so reloads wait until it is written; if it is meant to be empty, write a comment in it"
)
_OTHER_EMPTIED = "%s was emptied, so it may be half written; to have it read as it is, save it once more"


class Stamp(NamedTuple):
    size: int
    modified: int
    changed: int
    inode: int


Stamps = dict[Path, Stamp | None]


class Config(BaseModel):
    interval_ms: int = Field(40, gt=0, description="How often the files are looked at.")


def apply(ctx: Context, config: Config) -> None:
    ctx.on("loader/change", lambda change: _tell(ctx, change))
    ctx.spawn(Watcher(ctx).run(config.interval_ms / 1000))


class Watcher:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._seen: Stamps = {}
        self._list_files()

    async def run(self, interval: float) -> None:
        while True:
            if self._ctx.loader.latest is not self._listed:  # Whoever reloaded, the list of files may be new.
                self._list_files()
            began = perf_counter()
            if (now := _stamps(self._seen)) != self._seen or self._may_have_missed_an_edit:
                await self._reload(await _settled(self._seen, now))
            else:
                await asyncio.sleep(max(interval, (perf_counter() - began) / _MAX_DUTY))

    def _list_files(self) -> None:
        self._listed, files = self._ctx.loader.latest, self._ctx.loader.files
        self._emptied: set[Path] = set()
        """The files that hold reloads back. Once someone else has reloaded, there is nothing left to wait for."""
        new = _stamps(files - self._seen.keys())
        self._seen = {path: stamp for path, stamp in self._seen.items() if path in files} | new
        read_at = self._listed.read_at - _CLOCK_SLACK_NS
        self._may_have_missed_an_edit = any(
            stamp and max(stamp.modified, stamp.changed) > read_at for stamp in new.values()
        )

    async def _reload(self, now: Stamps) -> None:
        before, self._seen, self._may_have_missed_an_edit = self._seen, now, False
        emptied = {path for path in now if _is_emptied(before[path], now[path], path in self._emptied)}
        # Only a layer or a profile holds up later edits too. A secret or a module may well be meant to stay empty.
        self._emptied = emptied & {
            *self._listed.profile.files,
            *(layer.path for layer in self._listed.layers),
        }
        for path in emptied:
            self._ctx.logger.warning(
                _LAYER_EMPTIED if path in self._emptied else _OTHER_EMPTIED, short_path(path)
            )
        if not emptied:
            await self._ctx.loader.reload(veto=partial(_veto, self._ctx, now))


async def _settled(before: Stamps, now: Stamps) -> Stamps:
    """Wait for the writer to finish. A file that is gone or empty is most likely in the middle of a save."""
    waited = 0.0
    while True:
        await asyncio.sleep(_SETTLE_SECONDS)
        waited += _SETTLE_SECONDS
        last, now = now, _stamps(now)
        midway = any(stamp != before[path] and not (stamp and stamp.size) for path, stamp in now.items())
        if now == last and (not midway or waited > _VANISHED_SECONDS):
            return now


def _is_emptied(before: Stamp | None, now: Stamp | None, was_emptied: bool) -> bool:
    """Whether a file was cut to nothing in place, as `generate > rows.yml` does long before it writes."""
    if not before or not now or now.size or now.inode != before.inode:
        return False
    return before.size > 0 or was_emptied


def _veto(ctx: Context, stamps: Stamps, composition: Composition) -> list[Diagnostic]:
    if _stamps(stamps) != stamps:
        return [warning("a file changed while it was read", code=_TORN)]
    if ctx.id not in composition.by_id:
        message = (
            f'the row "{ctx.id}" is gone, so a file may be half written, and nothing would watch for the rest'
        )
        fix = "to stop reloading, give the row `disabled: true`, or start the program again"
        return [warning(message, ctx.place, fix, row=ctx.id, code="hmr-removed")]
    return []


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            found = os.stat(path)
            stamps[path] = Stamp(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)
        except OSError:
            stamps[path] = None
    return stamps


def _tell(ctx: Context, change: Change) -> None:
    if any(found.code == _TORN for found in change.refused):
        return  # The next look at the files reads them again.
    for diagnostic in change.refused:
        ctx.loader.log(diagnostic)
    if change.refused:
        ctx.logger.warning("the edit is not applied; the last good composition keeps running")
    groups = {"restarted": change.restarted, "started": change.started, "stopped": change.stopped}
    if done := [f"{verb} {listed(rows)}" for verb, rows in groups.items() if rows]:
        ctx.logger.info("; ".join(done))
