"""Time composer beside its peers, in one run: `python -m bench [SUITE ...]`."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from bench.harness import Bench

SUITES = (
    "dumps",
    "merges",
    "expressions",
    "instantiate",
    "starts",
    "reloads",
    "headless",
    "turns",
    "web",
    "mcp_server",
    "editor",
    "growth",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all"
    )
    parser.add_argument("--runs", type=int, default=7, help="runs of each side; the median counts")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    print(f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores\n")
    print("| Job | composer | Peer | Ratio | Goal |\n|---|---|---|---|---|")
    for suite in args.suites or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            import_module(f"bench.{suite}").run(Bench(Path(folder), args.runs))


main()
