"""Order things by what they depend on, and find what a failure holds up."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Turns(Generic[T]):
    """Gives each key its turn once all that it comes `after` is done. Keys in a cycle never get one.

    `graphlib` would also search for cycles on every use, which a plan has already ruled out for the runtime.
    """

    def __init__(self, after: Mapping[T, Iterable[T]]) -> None:
        self._waiting: dict[T, int] = {}
        self._followers: defaultdict[T, list[T]] = defaultdict(list)
        self.ready: deque[T] = deque()
        """Whose turn it is. Take them from the left."""
        for item, earlier in after.items():
            count = 0
            for other in earlier:
                if other in after:
                    count += 1
                    self._followers[other].append(item)
            if count:
                self._waiting[item] = count
            else:
                self.ready.append(item)

    def done(self, item: T) -> None:
        for follower in self._followers.pop(item, ()):
            left = self._waiting[follower] = self._waiting[follower] - 1
            if not left:
                self.ready.append(follower)


def in_order(after: Mapping[T, Iterable[T]]) -> list[T]:
    """The keys, each later than those that it comes `after`. Those in a cycle, or behind one, are left out."""
    turns = Turns(after)
    order = []
    while turns.ready:
        order.append(item := turns.ready.popleft())
        turns.done(item)
    return order


def spread(first: Iterable[T], onward: Callable[[T], Iterable[T]], admit: Callable[[T], bool]) -> list[T]:
    """`first` and all that follows from them, nearest first. It stops at whatever `admit` refuses."""
    reached: dict[T, None] = {}
    queue = list(first)
    for item in queue:
        if item not in reached and admit(item):
            reached[item] = None
            queue += onward(item)
    return list(reached)
