"""What plugins register with a service, such as routes, commands or listeners."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from composer.diagnostics import warning
from composer.runtime.context.scope import Undo

if TYPE_CHECKING:
    from composer.runtime.context import Context

T = TypeVar("T")


class Entry(NamedTuple, Generic[T]):
    value: T
    key: Hashable
    owner: Context
    order: float
    shadows: bool


class Registry(Generic[T]):
    """Values in a stable order: by `order`, then by their row's position, never by start time.

    Each leaves when the plugin that added it unloads. Of those that share a key the later row's counts,
    and both rows are named in a warning, unless one says that it `shadows` the other on purpose.
    """

    def __init__(self, kind: str = "entry", on_change: Callable[[], object] | None = None) -> None:
        self._kind = kind
        self._on_change = on_change or (lambda: None)
        self._entries: dict[Hashable, list[Entry[T]]] = {}
        self._clashes: dict[Hashable, Undo] = {}

    def add(
        self, owner: Context, value: T, key: Hashable = None, *, order: float = 0, shadows: bool = False
    ) -> Undo:
        entry = Entry(value, object() if key is None else key, owner, order, shadows)
        rivals = self._entries.setdefault(entry.key, [])
        rivals.append(entry)

        def remove() -> None:
            rivals[:] = [other for other in rivals if other is not entry]
            if not rivals:
                del self._entries[entry.key]
            self._changed(entry.key)

        undo = owner.effect(remove)  # First, since `on_change` may raise.
        self._changed(entry.key)
        return undo

    def get(self, key: Hashable, where: Callable[[T], bool] | None = None) -> T | None:
        """The value that counts for a key, among those that `where` accepts."""
        entry = _winner(self._entries.get(key, []), where)
        return entry.value if entry else None

    def values(self, where: Callable[[T], bool] | None = None) -> list[T]:
        # From a copy, since the loop's thread may add or remove one while another thread emits.
        winners = [entry for rivals in list(self._entries.values()) if (entry := _winner(rivals, where))]
        winners.sort(key=lambda entry: (entry.order, entry.owner.position))
        return [entry.value for entry in winners]

    def __iter__(self) -> Iterator[T]:
        return iter(self.values())

    def __len__(self) -> int:
        return len(self._entries)

    def _changed(self, key: Hashable) -> None:
        if withdraw := self._clashes.pop(key, None):
            withdraw()
        rivals = self._entries.get(key, [])
        if len(rivals) > 1:
            *others, last = sorted(rivals, key=_rank)
            if others[-1].shadows == last.shadows:
                first, later = others[-1].owner, last.owner
                message = f'rows "{first.id}" and "{later.id}" both register the {self._kind} "{key}"'
                fix = f'the one from "{later.id}" is used; rename one, or disable a row'
                found = warning(
                    message,
                    later.place,
                    fix,
                    (f'"{first.id}" is inserted', first.place),
                    row=later.id,
                    code="registered-twice",
                    subject=str(key),
                )
                self._clashes[key] = later.report(found)
        self._on_change()


def _rank(entry: Entry[T]) -> tuple[bool, int]:
    return entry.shadows, entry.owner.position


def _winner(rivals: list[Entry[T]], where: Callable[[T], bool] | None) -> Entry[T] | None:
    return max(
        (entry for entry in reversed(rivals) if not where or where(entry.value)), key=_rank, default=None
    )
