"""Every test runs in an empty folder, with an empty home and none of the machine's keys or proxies."""

import logging
import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from composer.cli import main
from composer.config import Composition, Selection
from tests.fake_provider import fake, other  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """The working directory."""
    for name in list(os.environ):
        if re.search(r"(?i)^DSH_|_API_KEY$|_BASE_URL$|_proxy$|^(EDITOR|VISUAL)$", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DSH_COMPOSER_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(sys.modules, "rapidocr", None)  # As without the extra "ocr". Its own tests undo this.
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def write(work):
    """Write a file, dedented, and return its path. A relative path starts in the working directory."""

    def write(path, text):
        path = work / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def picture(work):
    """Save a plain picture in the working directory, and return its path."""

    def picture(name="photo.png", size=(64, 48), colour="red", **options):
        Image.new("RGB", size, colour).save(work / name, **options)
        return work / name

    return picture


@pytest.fixture
def cli(capsys):
    """Run `composer` in this process. A command that boots needs a plain `def` test."""

    def cli(*words):
        logger, root = logging.getLogger("composer"), logging.getLogger()
        handlers, root.handlers = (
            root.handlers,
            [],
        )  # pytest's would take the records that the command prints.
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        finally:
            logger.handlers, logger.propagate = [], True
            root.handlers = handlers
        result = Result(code, *capsys.readouterr())
        assert "Traceback" not in result.err or "--traceback" in words
        assert "this is a fault in composer" not in result.err, result.err
        return result

    return cli


@pytest.fixture
def spawn():
    """Start `composer` as a process of its own, with text pipes. It is killed when the test ends."""
    started = []

    def spawn(*words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "composer", *map(str, words)]
        started.append(subprocess.Popen(command, **{**pipes, "encoding": "utf-8", **options}))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def repository():
    return Path(__file__).parent.parent


BASE = """
- {id: a, name: pa, config: {x: 1, deep: {y: 2, z: 3}, items: [1, 2]}}
- {id: team, group: true, config: [{id: inner, name: pi}]}
"""


@pytest.fixture
def patched(write):
    """Compose a small row list with these patch texts and `--set`s. Faults stay in `diagnostics`."""

    def patched(*patches, base=BASE, sets=(), dialect=None):
        files = [str(write(f"patch{index}.yml", text)) for index, text in enumerate(patches, 1)]
        selection = Selection(str(write("base.yml", base)), tuple(files), tuple(sets), dialect=dialect)
        return Composition(selection, audit=True)

    return patched
