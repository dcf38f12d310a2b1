"""What explain, graph, --resolve, the schema and the editor are told about factories and renamed services."""

import json
import pickle

import pytest
import yaml
from jsonschema import Draft7Validator

from composer import Plan, compose
from composer.views.explain import explain, row_wiring
from composer.views.graph import graph_data, mermaid
from composer.views.reference import NO_DEFAULT, key_at, keys_at, source_of, summary_of, target_source
from composer.views.schema import patch_schema, step_schema

PARTS = '''
from dataclasses import dataclass
from typing import Literal
from pydantic import AliasChoices, BaseModel, Field, SecretStr

class Engine:
    """A database.

    Args:
        url: Where it is,
            with its scheme.
    """

    def __init__(
        self,
        url: str,
        mode: Literal["ro", "rw"] = "rw",
        login: SecretStr | None = None,
    ): ...

@dataclass
class Orders:
    db: Engine
    archive: Engine | None = None
    page_size: int = 50

class Pool(BaseModel):
    max_size: int = Field(5, description="How many.", validation_alias=AliasChoices("max_size", "cap"))

class Config(BaseModel):
    pools: list[Pool] = []
    main: Pool = Pool()

inject = ["db"]
def apply(ctx, config): ...
'''
ROWS = """
- {id: main, factory: "./parts.py:Engine", config: {url: a, login: hunter2}}
- id: orders
  factory: ./parts.py:Orders
  config:
    archive: {_target_: ./parts.py:Engine, url: b}
    page_size: 10
- {id: reports, name: ./parts.py, inject: {db: main}, config: {main: {cap: 1}, pools: [{cap: 7}]}}
- {id: idle, factory: "./parts.py:Engine", disabled: true}
"""
SETS = ["orders.pageSize=20", "reports.main.max_size=2"]


@pytest.fixture
def plan(write):
    write("parts.py", PARTS)
    plan = Plan(compose(write("rows.yml", ROWS), overrides=SETS))
    assert plan.findings == []
    return plan


def explained(plan, row_id, *path):
    found = explain(plan.composition.row(row_id), plan, ("config", *path))
    return {
        ".".join(map(str, each.path[1:])): (each.value, [layer.value for layer in each.layers])
        for each in found
    }


def test_explain_follows_a_key_through_all_its_spellings(plan):
    for key in ("cap", "max_size", "maxSize"):
        assert explained(plan, "reports", "main", key) == {"main.maxSize": (2, [2, 1])}
        assert explained(plan, "reports", "pools", "0", key) == {"pools.0.maxSize": (7, [7])}
    assert explained(plan, "orders", "pageSize") == {"page_size": (20, [20, 10])}


def test_explain_shows_what_a_factory_is_called_with(plan):
    values = explained(plan, "orders")
    assert values["db"] == ("main", []) and values["archive.mode"] == ("rw", [])
    assert explained(plan, "main", "login") == {"login": ("???", ["???"])}
    assert explained(plan, "idle") == {}
    assert row_wiring(plan, plan.steps["orders"]) == [
        "injects main as db: served by main",
        "provides orders (Orders)",
    ]


def test_explain_without_a_plan_hides_a_typed_secret(plan):
    composition = compose("rows.yml")
    assert "hunter2" not in repr(explain(composition.row("main"), None, composition=composition))


def test_explain_lists_what_each_layer_appended(plan, write):
    plan = Plan(compose("rows.yml", overrides=["reports.pools+={cap: 8}"]))
    [pools] = explain(plan.composition.row("reports"), plan, ("config", "pools"))
    assert [(layer.value, layer.appends) for layer in pools.layers] == [
        ([{"cap": 8}], True),
        ([{"cap": 7}], False),
    ]


def test_the_graph_names_the_parameter_of_an_edge(plan):
    graph = graph_data(plan)
    assert [(edge["from"], edge["to"], edge["as"]) for edge in graph["edges"]] == [
        ("orders", "main", "db"),
        ("reports", "main", "db"),
    ]
    assert '|"main as db"|' in mermaid(graph)


def test_the_resolved_dump_can_be_planned_again(plan, cli, write):
    dump = cli("--dump-config", "--resolve", "--profile", "rows.yml", "--show-secrets").out
    assert "db: !service main" in dump and "db: main  # served by main" in dump
    again = Plan(compose(write("again.yml", dump)))
    assert again.findings == [] and [step.id for step in again.order] == ["main", "orders", "reports"]
    assert "hunter2" not in cli("--dump-config", "--resolve", "--profile", "rows.yml").out


def test_an_editor_learns_each_key_with_its_place_in_the_source(plan):
    main, orders, reports, idle = plan.steps.values()
    url, mode, _ = pickle.loads(pickle.dumps(keys_at(main)))
    assert url[:5] == ("url", "str", "Where it is, with its scheme.", True, NO_DEFAULT)
    assert (mode.default, mode.choices) == ("rw", ("ro", "rw"))
    assert keys_at(orders, ("archive",)) == keys_at(idle) == [url, mode, _]
    assert (key_at(orders, ("db",)).service, key_at(reports, ("pools", 0, "cap")).description) == (
        "main",
        "How many.",
    )
    sources = [
        mode.source,
        key_at(orders, ("pageSize",)).source,
        source_of(orders),
        source_of(reports),
        target_source(orders, ("archive", "_target_")),
    ]
    lines = [path.read_text().splitlines()[line - 1].strip()[:12] for path, line in sources]
    assert lines == ["mode: Litera", "page_size: i", "class Orders", "def apply(ct", "class Engine"]
    assert (summary_of(main), summary_of(orders)) == ("A database.", "")


def test_a_factorys_schema_comes_from_its_signature(plan):
    schema = step_schema(plan.steps["main"])
    assert schema["required"] == ["url"]
    assert schema["properties"]["mode"] == {"enum": ["ro", "rw"], "type": "string", "default": "rw"}


@pytest.mark.parametrize(
    ("patch", "is_valid"),
    [
        ("{id: orders, config: {pageSize: 1, archive: {url: c}, _partial_: true}}", True),
        ("{id: orders, inject: {db: idle}, provides: app, close: false, restart: on-failure}", True),
        ("{id: reports, config: {main: {cap: 1}, pools: [{max_size: '${a.b}'}]}}", True),
        ("{id: main, replace: {factory: 'a:b', config: {c: 1}}}", True),
        ("{insert: [{group: true, isolate: [db], config: []}]}", True),
        ("{id: orders, config: {page_size: many}}", False),
        ("{id: orders, config: {page_sise: 1}}", False),
        ("{id: orders, restart: always}", False),
    ],
)
def test_the_patch_schema_knows_the_wiring_fields(plan, patch, is_valid):
    schema = json.loads(json.dumps(patch_schema(plan)))
    Draft7Validator.check_schema(schema)
    assert Draft7Validator(schema).is_valid([yaml.safe_load(patch)]) is is_valid


def test_a_description_in_a_bullet_runs_on_to_the_next_bullet(write):
    step = Plan(compose(write("rows.yml", "- {id: client, factory: 'httpx:Client'}"))).steps["client"]
    assert key_at(step, ("base_url",)).description.endswith("when building request URLs.")


def test_a_set_is_shown_in_the_same_order_in_every_run(cli, write):
    write("pick.py", "def make(names: set[str], ports: frozenset[int]): ...")
    config = "{names: [f, e, d, c, b, a], ports: [443, 8080, 80]}"
    write("app.yml", f"- {{id: pick, factory: './pick.py:make', config: {config}}}")
    out = cli("explain", "pick", "--profile", "app.yml").out
    assert "pick.names = [a, b, c, d, e, f]" in out and "pick.ports = [80, 443, 8080]" in out


def test_an_item_of_a_set_keeps_its_own_line_and_secrecy(cli, write):
    write("pick.py", "def make(names: set[str]): ...")
    names = "\n    - !secret hunter2\n    - !plain b\n    - !plain a"
    write("app.yml", f"- id: pick\n  factory: ./pick.py:make\n  config:\n    names:{names}")
    out = cli("app.yml", "--dump-config", "--resolve", "--origins").out
    assert "a  # app.yml:7" in out and "b  # app.yml:6" in out and "hunter2" not in out


def test_a_resolved_dump_reads_back_as_the_same_values(cli, write, monkeypatch):
    monkeypatch.setenv("TEMPLATE", "Dear ${name}")
    write("app.yml", "- {id: mail, name: values, config: {text: '${oc.env:TEMPLATE}'}}")
    write("again.yml", cli("app.yml", "--dump-config", "--resolve").out)
    assert compose("again.yml").to_omegaconf().mail.text == "Dear ${name}"


def test_the_graph_hides_a_secret_in_the_reason_that_a_row_fails(cli, write, monkeypatch):
    monkeypatch.setenv("WORD", "hunter2-from-env")
    write("broken.py", "import os\nraise RuntimeError(os.environ['WORD'])")
    write("app.yml", "- {name: ./broken.py}\n- {name: values, config: {password: '${oc.env:WORD}'}}")
    out = cli("graph", "app.yml").out
    assert "RuntimeError" in out and "hunter2" not in out
