"""`--dump-config` beside dsh's."""

import json
from itertools import product

import yaml

from bench.harness import Bench, composer, peers


def rows(count: int) -> str:
    return "- insert:\n" + "".join(
        f"    - id: row-{n}\n      name: '@scope/plugin-{n % 50}'\n      config:\n        label: Row number {n}\n"
        f"        limits: {{size: {n}, ratio: 0.5}}\n        tags: [alpha, beta]\n"
        for n in range(count)
    )


def wordy_rows(count: int) -> str:
    """With URLs, sentences, paths and the names of keys, all of which composer has to search for secrets."""
    return "- insert:\n" + "".join(
        f"    - id: row-{n}\n      name: '@example-org/dsh-plugin-kind{n % 50}'\n      config:\n"
        f"        baseURL: https://svc{n}.internal.example.com/v1\n"
        f"        description: Handles the requests of tenant {n}, with retries\n"
        f"        timeoutMs: {1000 + n}\n        retry: {{attempts: 3, backoff: exponential}}\n"
        f"        roots: [/var/lib/service/{n}, ./data]\n"
        + ("" if n % 5 else "        apiKeyEnv: EXAMPLE_KEY\n")
        for n in range(count)
    )


def patches(count: int) -> str:
    changes = ("disabled: true", "config: {label: changed, limits: {size: 1}}")
    return "".join(f"- id: row-{n}\n  {changes[n // 4 % 2]}\n" for n in range(0, count, 4))


def run(bench: Bench) -> None:
    dsh = peers() / "dsh"
    manifest = {"name": "empty", "dsh": {"profile": {"bundles": []}}}
    profile = bench.write("dsh-home/profiles/empty/package.json", json.dumps(manifest)).parent
    sizes = ((200, 2), (2_000, 2), (20_000, 1))
    for (what, text), (count, goal) in product((("rows", rows), ("wordy rows", wordy_rows)), sizes):
        files = [
            "--patch",
            bench.write("rows.yml", text(count)),
            "--patch",
            bench.write("p.yml", patches(count)),
        ]
        ours, theirs = bench.race(
            [composer(), "--profile", profile, *files, "--dump-config"],
            [dsh, "--profile", "empty", *files, "--dump-config"],
        )
        assert yaml.load(ours.output, yaml.CSafeLoader) == yaml.load(theirs.output, yaml.CSafeLoader)
        bench.compare(f"Dump {count:,} {what}, dsh dialect", ours.seconds, "dsh", theirs.seconds, goal)

    web = ["--profile", "web", "--dump-config"]
    ours, theirs = bench.race([composer(), *web], [dsh, *web])
    bench.compare("Dump `web`", ours.seconds, "dsh", theirs.seconds, 2)

    # Both patches change one key, so that ours has two mappings to merge and must import OmegaConf.
    change = "- {{id: agent-default-model, config: {{provider: local, model: {}}}}}\n"
    overlay = ["--patch", bench.write("model.yml", change.format("first") + change.format("second"))]
    ours, theirs = bench.race([composer(), *web, *overlay], [dsh, *web, *overlay])
    assert "model: second" in ours.output and "model: second" in theirs.output
    bench.compare("Dump `web` with an overlay that merges", ours.seconds, "dsh", theirs.seconds, 1.5)
