import pytest

from composer import compose
from composer.diagnostics import render
from composer.graph import Plan
from composer.shipped import SHIPPED
from composer.views.schema import step_schema

TYPED = """
from typing import Literal
from pydantic import BaseModel, Field

class Server(BaseModel):
    base_url: str = Field(alias="baseURL")
    max_tokens: int = 5

class Config(BaseModel):
    retry_count: int = 1
    mode: Literal["fast", "slow"] = "fast"
    label: str = ""
    servers: dict[str, Server] = {}
    backups: list[Server | str] | None = None

def apply(ctx, config): ...
"""


@pytest.fixture
def plan(write):
    def plan(rows, **plugins):
        for name, text in plugins.items():
            write(f"{name}.py", f"{text}\ndef apply(ctx, config): ...")
        return Plan(compose(write("rows.yml", rows)))

    return plan


def states(plan):
    return {row_id: step.state for row_id, step in plan.steps.items()}


def test_camel_case_keys_reach_snake_case_fields_at_any_depth(plan):
    config = "{retryCount: '3', servers: {my_one: {baseURL: u, maxTokens: 9}}, backups: [x, {baseURL: v}]}"
    made = plan(f"- {{name: ./typed.py, config: {config}}}", typed=TYPED)
    config = made.steps["typed"].config
    assert made.diagnostics == []
    assert (config.retry_count, config.servers["my_one"].max_tokens, config.backups[1].base_url) == (
        3,
        9,
        "v",
    )


@pytest.mark.parametrize(
    ("config", "start", "fix"),
    [
        ("retryCount: many", "3:17: error: typed.retryCount: should be a valid integer", "correct"),
        ("retryCuont: 2", '3:5: warning: unknown key "retryCuont"', '"retryCount"'),
        (
            "servers: {a: {baseURL: u, maxToken: 1}}",
            '3:31: warning: unknown key "servers.a.maxToken"',
            "maxTokens",
        ),
        (
            "servers: {a: {}}",
            "3:15: error: typed.servers.a.baseURL is required",
            "--set typed.servers.a.baseURL=",
        ),
        ("mode: quick", "3:11: error: typed.mode: should be 'fast' or 'slow'", "correct"),
        ("label: 1.10", "3:12: error: typed.label: should be a valid string", "quote it"),
        ("disabled: true", '3:5: warning: unknown key "disabled"', "field of the row"),
        (
            "retryCount: 1\n    retry_count: 2",
            '4:5: error: "retry_count" and "retryCount"',
            "keep one",
        ),
    ],
)
def test_a_config_fault_is_placed(plan, config, start, fix):
    [text] = map(render, plan(f"- name: ./typed.py\n  config:\n    {config}", typed=TYPED).diagnostics)
    assert text.startswith(f"rows.yml:{start}") and fix in text.partition("fix: ")[2]


WAITING = "\n".join(f"- {{id: w{index}, name: ./user.py}}" for index in range(4))


@pytest.mark.parametrize(
    ("provider", "code", "cause"),
    [
        ("", "provides = ['db']\n1 / 0", 'db.py:2:1: error: row "db" cannot load: ZeroDivisionError'),
        ("", "provides = ['db']\nraise SystemExit(3)", 'db.py:2:1: error: row "db" cannot load: SystemExit'),
        (", config: {a: ???}", "provides = ['db']", "db.a is ???"),
        (", disabled: true", "provides = ['db']\n1 / 0", 'give "db" `disabled: false`'),
        ("", "provides = ['dbs']", 'did you mean "dbs"'),
        ("", "provides = ['db']\ninject = ['ctx.db']", "rows need each other: db -> db"),
    ],
)
def test_waiting_rows_are_reported_once_under_the_root_cause(plan, provider, code, cause):
    made = plan(
        f"{WAITING}\n- {{name: ./db.py{provider}}}\n- {{name: ./free.py}}",
        user="inject = 'db'",
        db=code,
        free="",
    )
    [text] = map(render, made.diagnostics)
    assert cause in text and "w0, w1, w2, w3" in text
    assert [step.id for step in made.order][-1] == "free" and states(made)["w3"] == "blocked"


def test_a_cycle_is_printed(plan):
    plugins = {name: f"provides = ['{name}']\ninject = ['{need}']" for name, need in ("ab", "bc", "ca")}
    made = plan("[{name: ./a.py}, {name: ./b.py}, {name: ./c.py}]", **plugins)
    assert [found.message for found in made.diagnostics] == ["rows need each other: a -> b -> c -> a"]


def test_of_two_providers_the_later_runs_and_both_are_named(plan):
    made = plan(
        "- {id: old, name: ./db.py}\n- {id: new, name: ./db.py}\n- {name: ./user.py}",
        db="provides = ['db']",
        user="inject = ['db']",
    )
    assert states(made) == {"old": "shadowed", "new": "ready", "user": "ready"}
    [text] = map(render, made.diagnostics)
    assert text.startswith("rows.yml:2:3: warning") and "rows.yml:1:3" in text


def test_a_disabled_group_disables_its_rows_without_importing_them(plan):
    made = plan("- {id: g, group: true, disabled: true, config: [{name: ./bad.py}]}", bad="1 / 0")
    assert (states(made), made.diagnostics) == ({"bad": "disabled"}, [])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("show-imag", 'did you mean "show-image"'),
        ("./god.py", 'did you mean "./good.py"'),
        ("./good.py:Missing", 'has no "Missing"'),
        ("'@scope/pkg'", "JavaScript"),
        ("json", "has no `apply`"),
        ("./broken.py", "broken.py:1:1: error"),
    ],
)
def test_a_plugin_that_cannot_be_found_fails_alone(plan, name, words):
    made = plan(f"- {{id: bad, name: {name}}}\n- {{name: ./good.py}}", good="", broken="def (")
    assert states(made) == {"bad": "failed", "good": "ready"}
    assert words in render(made.diagnostics[0])


def test_an_import_that_never_ends_is_interrupted(plan, monkeypatch):
    monkeypatch.setattr("composer.graph.loading.finder.IMPORT_TIMEOUT_SECONDS", 0.1)
    made = plan("- {name: ./slow.py}", slow="import time\ntime.sleep(100)")
    assert render(made.diagnostics[0]).startswith('slow.py:2:1: error: row "slow" cannot load: it ran past')


def test_a_local_plugin_imports_its_neighbours_and_leaves_no_bytecode(plan, work):
    made = plan("- {name: ./main.py}", main="from .shared import provides", shared="provides = ['x']")
    assert made.steps["main"].provides == ("x",)
    assert not (work / "__pycache__").exists()


@pytest.mark.parametrize("name", SHIPPED.plugins)
def test_every_field_of_a_shipped_config_is_described(plan, name):
    [step] = plan(f"- {{name: {name}}}").steps.values()
    assert step.plugin
    schema = step_schema(step) or {}
    parts = [schema, *schema.get("$defs", {}).values()]
    assert [
        key for part in parts for key, item in part.get("properties", {}).items() if "description" not in item
    ] == []


def test_keys_reach_a_dataclass_in_any_spelling(plan):
    code = "from dataclasses import dataclass\nfrom pydantic import BaseModel\n"
    code += "@dataclass\nclass Pool:\n  max_size: int = 1\n"
    code += "class Config(BaseModel):\n  pool: Pool\n  idle_ms: int = 0"
    made = plan("- {name: ./t.py, config: {pool: {maxSize: 5, bogus: 1}, idle_ms: 2}}", t=code)
    assert (made.steps["t"].config.pool.max_size, made.steps["t"].config.idle_ms) == (5, 2)
    assert [found.fix for found in made.diagnostics] == ["use one of: maxSize"]


@pytest.mark.parametrize(
    ("code", "fix"),
    [
        ("def odd(ctx):\n  yield", "ctx.effect"),
        ("class odd:\n  def apply(self, ctx): ...", "static or class method"),
        ("import beside", "from . import beside"),
    ],
)
def test_a_plugin_of_the_wrong_shape_is_found_without_running_it(plan, code, fix):
    [found] = plan("- {name: './p.py:odd'}", p=code, beside="").diagnostics
    assert fix in found.fix


def test_a_removed_provider_is_the_root_cause(write):
    [found] = Plan(compose("base", patches=write("p.yml", "- {id: fs, remove: true}"))).diagnostics
    assert render(found).startswith('p.yml:1:3: error: the provider of "fs", row "fs", is removed')


def test_an_import_error_hides_a_secret_that_only_an_expression_of_another_row_gives(planned, monkeypatch):
    monkeypatch.setenv("WORD", "hunter2xyz")
    plan = planned(
        "- {id: broken, name: ./broken.py}\n- {id: db, name: values, config: {password: '${oc.env:WORD}'}}",
        broken="import os\nraise RuntimeError('no ' + os.environ['WORD'])",
    )
    [found] = plan.findings
    assert found.message == plan.steps["broken"].reason == 'row "broken" cannot load: RuntimeError: no ???'
    assert "RuntimeError: no ???" in found.traceback and "hunter2xyz" not in found.traceback
