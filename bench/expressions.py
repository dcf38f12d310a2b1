"""`--dump-config --resolve` beside Hydra's `--cfg job --resolve`."""

from typing import Any

import yaml

from bench.harness import Bench, composer, peers
from bench.merges import HYDRA_APP


def referring(number: int) -> dict[str, Any]:
    return {
        "name": f"service{number}",
        "url": f"https://${{common.host}}:${{common.port}}/v{number}",
        "retries": "${common.retries}",
        "logs": "${.name}/logs",
        "level": "${oc.env:LOG_LEVEL,info}",
    }


def calling(number: int) -> dict[str, Any]:
    """OmegaConf has to parse each of these."""
    return {
        "name": f"service{number}",
        "url": f"${{oc.env:SERVICE{number}_URL,localhost}}",
        "retries": f"${{oc.select:common.retries{number},${{common.retries}}}}",
    }


def run(bench: Bench) -> None:
    app = bench.write("app.py", HYDRA_APP)
    for what, config_of in (("four texts with references", referring), ("two calls of their own", calling)):
        for count in (200, 2_000):
            configs = {"common": {"host": "example.com", "port": 443, "retries": 3}}
            configs |= {f"row{number}": config_of(number) for number in range(count)}
            bench.write("conf/config.yaml", yaml.dump(configs))
            rows = [{"id": key, "name": "values", "config": config} for key, config in configs.items()]
            ours, theirs = bench.race(
                [composer(), bench.write("rows.yml", yaml.dump(rows)), "--dump-config", "--resolve"],
                [peers() / "python", app, "--cfg", "job", "--resolve"],
            )
            resolved = {row["id"]: row["config"] for row in yaml.load(ours.output, yaml.CSafeLoader)}
            assert resolved == yaml.load(theirs.output, yaml.CSafeLoader)
            bench.compare(f"Resolve {count:,} rows with {what}", ours.seconds, "Hydra", theirs.seconds, 2)
