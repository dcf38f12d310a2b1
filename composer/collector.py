"""Keep Python's cycle collector out of work that makes many objects and no garbage."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Its passes over the growing heap would take a third of the time of composing or planning."""
    if not gc.isenabled():  # Perhaps by another thread, which may enable it again at any moment.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def kept_for_good() -> Iterator[None]:
    """For a command's modules and its plan, which last as long as the process. No collection searches them again.

    Not for what running rows make: a file that only a cycle still holds is flushed by the collection at exit.
    """
    with collector_paused():
        try:
            yield
        finally:
            gc.freeze()
