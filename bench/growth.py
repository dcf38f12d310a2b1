"""How the time of a command grows when its input is ten times as large."""

from collections.abc import Callable

from bench.harness import Bench, composer, duration

PLUGIN = """
from pydantic import BaseModel

class Config(BaseModel, extra="allow"):
    size: int = 1
    items: list[int] = []

def apply(ctx, config): ...
"""
ONE_ROW = "- {id: a, name: ./plugin.py, config: {items: [0], deep: {k: 0}}}\n"


def lines(text: str) -> Callable[[int], str]:
    return lambda count: "".join(text.replace("N", str(number)) + "\n" for number in range(count))


def shared_list(count: int) -> str:
    users = lines("- {id: rN, name: ./plugin.py, config: {items: '${a.items}'}}")(count)
    return f"- {{id: a, name: ./plugin.py, config: {{items: {list(range(200))}}}}}\n{users}"


def chain(count: int) -> str:
    links = (
        f"- {{id: r{n + 1}, name: ./plugin.py, config: {{size: '${{r{n}.size}}'}}}}\n" for n in range(count)
    )
    return "- {id: r0, name: ./plugin.py, config: {size: 1}}\n" + "".join(links)


def in_turn(count: int) -> str:
    pair = "- {id: a, config: {kN: 1}}\n- {id: a, jsonpatch: [{op: add, path: /jN, value: 1}]}"
    return lines(pair)(count // 2)


def one_row(_: int) -> str:
    return ONE_ROW


def nothing(_: int) -> str:
    return ""


ROWS = lines("- {id: rN, name: ./plugin.py, config: {size: N}}")
# What is counted, how many, the rows, the patches, and the command.
JOBS = [
    ("rows, `--dump-config`", 1000, ROWS, nothing, "--dump-config"),
    ("rows, `check`", 1000, ROWS, nothing, "check"),
    ("rows, `graph`", 1000, ROWS, nothing, "graph"),
    ("rows, `diff`", 1000, ROWS, lines("- {id: rN, config: {items: [N]}}"), "diff"),
    ("rows, `set`", 1000, ROWS, nothing, "set r0.size=7"),
    (
        "patches to one row, `--dump-config`",
        500,
        one_row,
        lines("- {id: a, config: {deep: {kN: 1}}}"),
        "--dump-config",
    ),
    ("`!append`s, `explain`", 500, one_row, lines("- {id: a, config: {items: !append [N]}}"), "explain a"),
    (
        "`jsonpatch` adds, `--dump-config`",
        300,
        one_row,
        lines("- {id: a, jsonpatch: [{op: add, path: /items/-, value: N}]}"),
        "--dump-config",
    ),
    ("`config` and `jsonpatch` patches in turn, `--dump-config`", 300, one_row, in_turn, "--dump-config"),
    ("rows that refer to a list of 200, `check`", 200, shared_list, nothing, "check"),
    ("references in a chain, `check`", 200, chain, nothing, "check"),
    (
        "invalid rows, `check`",
        200,
        lines("- {id: rN, name: ./plugin.py, config: {size: many}}"),
        nothing,
        "check",
    ),
]


def run(bench: Bench) -> None:
    for what, count, rows, patches, words in JOBS:
        commands = []
        for size in (count, 10 * count):
            bench.write(f"{size}/plugin.py", PLUGIN)
            indented = "".join(f"  {line}\n" for line in rows(size).splitlines())
            bench.write(
                f"{size}/rows/cordis.patch.yml",
                "- insert:\n" + indented.replace("./plugin.py", "../plugin.py"),
            )
            bench.write(f"{size}/profile.yml", "bundles: [./rows]")
            bench.write(f"{size}/cordis.patch.yml", patches(size))
            commands.append([composer(), *words.split(), "--profile", f"./{size}"])
        small, large = (
            timing.seconds for timing in bench.race(*commands, code=int(what.startswith("invalid")))
        )
        ratio = large / small
        bench.row(
            f"Ten times {count:,} {what}",
            f"{duration(small)}, then {duration(large)}",
            "",
            f"{ratio:.1f} times",
            "at most 12",
            ratio <= 12,
        )
