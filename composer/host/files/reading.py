"""Read a file up to a limit."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from pathlib import Path

from composer.host.files.names import as_on_disk
from composer.services.fs import FileError

_NO_WAITING = getattr(os, "O_NONBLOCK", 0)  # Opening a pipe would wait for ever.


def _open_as_typed(path: Path, flags: int) -> int:
    return os.open(as_on_disk(path), flags)


def read_file(path: Path, max_bytes: int, opener: Callable[[Path, int], int] = _open_as_typed) -> bytes:
    """A regular file's bytes. It confines nothing: `fs` does that, with an `opener` of its own."""
    try:
        with open(path, "rb", opener=lambda _, flags: opener(path, flags | _NO_WAITING)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise FileError("not a regular file", code="NOT_A_FILE")
            data = file.read(max_bytes + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise FileError("not found", code="NOT_FOUND") from None
    except OSError as error:
        if os.path.isdir(path):
            raise FileError("not a regular file", code="NOT_A_FILE") from None
        raise FileError((error.strerror or str(error)).lower(), code="UNREADABLE") from error
    if len(data) > max_bytes:
        raise FileError(too_large(max_bytes), code="TOO_LARGE")
    return data


def too_large(limit: int) -> str:
    size = f"{limit / 2**20:.4g} MiB" if limit >= 2**20 else f"{limit:,} bytes"
    return f"larger than the limit of {size}"
