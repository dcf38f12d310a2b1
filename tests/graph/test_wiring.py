"""Which service each row gets, and what `check` says when that cannot be decided."""

import pytest

from composer import Plan, boot, compose

PARTS = """
from __future__ import annotations
from abc import ABC
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NewType, Protocol, Self, TypeVar
if TYPE_CHECKING:
    from nowhere import Unknown
    from decimal import Decimal
    import sqlalchemy.engine

T = TypeVar("T")

class Engine:
    def __init__(self, url: str = "", pool_size: int = 5): raise AssertionError("check called a factory")
    def query(self): ...
    @classmethod
    def connect(cls) -> Self: ...
class Cache: ...
class Queries(Protocol):
    def query(self): ...
class Store(ABC): ...
Store.register(Cache)
class Repository(Generic[T]): ...
class Users(Repository[Engine]): ...
class Pages(Repository[Cache]): ...
Token = NewType("Token", str)

@dataclass
class Orders:
    db: Engine
    page_size: int = 50

def text() -> str: ...
def token() -> Token: ...
def maybe() -> Engine | None: ...
def yielded() -> Iterator[Engine]: yield
@contextmanager
def managed() -> Iterator[Engine]: yield
def untyped(db): ...
def unresolved(db: Unknown, size: int): ...
def guarded(engine: sqlalchemy.engine.Engine, price: Decimal | None): ...
def by_protocol(it: Queries): ...
def by_abc(it: Store): ...
def by_argument(it: Repository[Cache]): ...
def by_token(it: Token): ...
def by_text(it: str): ...
def many(engines: list[Engine]): ...
def train(optimiser: Callable[..., Engine], /, *, steps: int = 1): ...
"""


@pytest.fixture
def wired(planned):
    """Plan rows in which `@Name` stands for a factory in the file above."""

    def wired(rows, *patches, **options):
        return planned(rows.replace("@", "factory: ./parts.py:"), *patches, parts=PARTS, **options)

    return wired


def served(plan, row_id):
    assert plan.findings == []
    return {want.name: want.service for want in plan.steps[row_id].wants}


def test_inject_comes_first_then_the_name_then_the_type(wired):
    rows = "[{id: main, @Engine}, {id: cache, @Cache}, {id: orders, @Orders}]"
    assert served(wired(rows), "orders") == {"db": "main"}
    more = "- insert: [{id: db, factory: './parts.py:Engine'}]"
    assert served(wired(rows, more), "orders") == {"db": "db"}
    assert served(wired(rows, more, "- {id: orders, inject: {db: main}}"), "orders") == {"db": "main"}


@pytest.mark.parametrize(
    ("consumer", "fitting", "other"),
    [
        ("Orders", "Engine.connect", "Cache"),
        ("Orders", "maybe", "Cache"),
        ("Orders", "yielded", "Cache"),
        ("Orders", "managed", "Cache"),
        ("by_protocol", "Engine", "Cache"),
        ("by_abc", "Cache", "Engine"),
        ("by_argument", "Pages", "Users"),
        ("by_token", "token", "text"),
    ],
)
def test_the_only_service_whose_declared_type_fits_is_taken(wired, consumer, fitting, other):
    plan = wired(f"[{{id: user, @{consumer}}}, {{id: other, @{other}}}, {{id: fitting, @{fitting}}}]")
    assert list(served(plan, "user").values()) == ["fitting"]
    assert [step.id for step in plan.order][-1] == "user"


def test_types_that_are_imported_only_for_type_checkers_count(wired):
    rows = """
    - {id: main, factory: 'sqlalchemy:create_engine', config: {url: a}}
    - {id: u, @guarded, config: {price: '1.5'}}
    """
    plan = wired(rows)
    assert served(plan, "u") == {"engine": "main"}
    assert repr(plan.steps["u"].call.keywords["price"]) == "Decimal('1.5')"


def test_of_config_and_inject_the_later_layer_wins(wired):
    rows = "[{id: a, @Engine}, {id: b, @Engine}, {id: orders, @Orders, config: {db: !service a}}]"
    rebind = "- {id: orders, inject: {db: b}}"
    assert served(wired(rows, rebind), "orders") == {"db": "b"}
    assert served(wired(rows, rebind, sets=["orders.db=!service a"]), "orders") == {"db": "a"}


def test_a_setting_is_never_filled_by_its_type(wired, only_fault):
    text = only_fault(wired("[{id: password, @text}, {id: user, @by_text}]"), "unset-value")
    assert "user.it is required" in text and "--set user.it=VALUE" in text


def test_a_disabled_namesake_is_not_replaced_by_another_of_its_type(wired, only_fault):
    plan = wired("[{id: db, @Engine, disabled: true}, {id: replica, @Engine}, {id: orders, @Orders}]")
    assert 'the provider of "db", row "db", is disabled' in only_fault(plan, "absent-service")


@pytest.mark.parametrize("spelling", ["read-db", "read_db", "readDb"])
def test_a_service_has_one_name_in_every_spelling(wired, spelling):
    plan = wired(f"[{{id: read-db, @Engine}}, {{id: orders, @Orders, config: {{db: !service {spelling}}}}}]")
    assert served(plan, "orders") == {"db": "readDb"}


DB = "- {id: db, @Engine}\n"


@pytest.mark.parametrize(
    ("rows", "code", "words"),
    [
        (
            "- {id: e, @Engine,\n  config: {pool_sise: 1}}",
            "unknown-key",
            ["2:12", 'did you mean "pool_size"'],
        ),
        (
            "- {id: e, @Engine,\n  config: {poolSize: many}}",
            "invalid-value",
            ["2:22", "e.poolSize: should be a valid int"],
        ),
        ("- {id: e, @Engine, config: {url: 5}}", "invalid-value", ["quote it"]),
        ("- {id: e, @Engine, config: [a]}", "invalid-value", ["_args_"]),
        ("- {id: e, @Engine, config: {_args_: [a, 1, 2]}}", "too-many-arguments", ["at most 2"]),
        ("- {id: e, @Engine, config: {_args_: [a], url: b}}", "duplicate-key", ['"url" and "_args_.0"']),
        ("- {id: e, @Engine, config: {_partial_: yes please}}", "invalid-value", ["true or false"]),
        ("- {id: e, @Engine, config: {_target_: a.b}}", "own-target", ["replace"]),
        (DB + "- {id: u, @unresolved}", "unset-value", ["u.size is required"]),
        (DB + "- {id: u, @unresolved, config: {sise: 1}}", "unknown-key", ['did you mean "size"']),
        ("- {id: u, @untyped}\n- {id: c, @Cache}", "unset-value", ['no service is called "db"', "c (Cache)"]),
        ("- {id: o, @Orders}\n- {id: c, @Cache}", "no-candidate", ["1:20", "the type Engine", "c (Cache)"]),
        (
            "- {id: a, @Engine}\n- {id: b, @Engine}\n- {id: o, @Orders}",
            "ambiguous-service",
            ["several services fit: a, b", "`inject: {db: a}`"],
        ),
        (
            "- {id: db, @Cache}\n- {id: e, @Engine}\n- {id: o, @Orders}",
            "type-mismatch",
            ['takes Engine, and the service "db" is Cache', "`inject: {db: e}`"],
        ),
        (
            DB + "- {id: c, @Cache}\n- {id: m, @many,\n  config: {engines: [!service db, !service c]}}",
            "type-mismatch",
            ["4:35", '"engines.1"', "`!service db`"],
        ),
        ("- {id: o, @Orders, config: {db: main}}", "invalid-value", ["instance of Engine", "!service NAME"]),
        (
            "- {id: main, @Engine}\n- {id: o, @Orders,\n  config: {db: !service mian}}",
            "absent-service",
            ["3:16", '"main"?'],
        ),
        (
            "- {id: main, @Engine, provides: db}\n- {id: o, @Orders, config: {db: !service main}}",
            "absent-service",
            ['row "main" provides "db"'],
        ),
        (
            "- {id: g, group: true, isolate: [db], config: [{id: db, @Engine}]}\n"
            "- {id: o, @Orders, config: {db: !service db}}",
            "absent-service",
            ['"db" exists only within the group "g"', 'move row "o" into the group'],
        ),
        (
            DB + "- {id: g, group: true, isolate: [db], config: [{id: o, @Orders}]}",
            "absent-service",
            ['the group "g" isolates "db", and none of its rows provides it'],
        ),
        (
            "- {id: a, @untyped, config: {db: !service b}}\n- {id: b, @untyped,\n  config: {db: [!service a]}}",
            "cycle",
            ["a -> b -> a", '"b" injects "a" at rows.yml:3:17'],
        ),
        (DB + "- {id: o, @Orders,\n  inject: {dbs: db}}", "unknown-parameter", ["3:12", 'did you mean "db"']),
        (DB + "- {id: o, @Orders, inject: {db: x}, config: {db: !service db}}", "duplicate-key", ["both"]),
        ("- {id: o, @Orders, config: {db: {_target_: ./parts.py:Cache}}}", "type-mismatch", ["gives Cache"]),
        ("- {id: o, @Orders, config: {db: {_target_: ./parts.py:Engin}}}", "cannot-import", ['"Engine"?']),
        (
            "- {id: o, @Orders, config: {db: {_target_: ./parts.py:Engine, uri: a}}}",
            "unknown-key",
            ['"db.uri"'],
        ),
        (
            "- {id: u, @untyped, config: {db: {_target_: ./parts.py:Orders}}}",
            "unset-value",
            ["u.db.db is required"],
        ),
        (
            "- {id: t, @train, config: {optimiser: {_target_: ./parts.py:Engine}}}",
            "type-mismatch",
            ["_partial_: true"],
        ),
        ("- {id: t, @train, config: {optimiser: 'a:b'}}", "invalid-value", ["!import"]),
        ("- {id: u, @untyped, config: {db: !import nowhere:x}}", "cannot-import", ['no module "nowhere"']),
        ("- {id: e, @Engine, close: qeury}", "no-such-method", ['did you mean "query"']),
        ("- {id: e, @Engine, enter: true}", "no-such-method", ["not a context manager"]),
        ("- {id: e, @Engin}", "no-such-object", ['parts.py has no "Engin"', '"Engine"?']),
        (
            DB + "- {id: g, group: true, inject: {dbs: x}, config: [{id: o, @Orders}]}",
            "unknown-service-name",
            ['no row in the group "g" uses a service "dbs"', 'did you mean "db"'],
        ),
        ("- {id: e, factory: dict}", "no-such-module", ['"builtins:dict"?']),
        ("- {id: e, factory: hmr}", "no-such-module", ["write `name`"]),
        ("- {id: e, name: collections.OrderedDict}", "no-such-plugin", ["write `factory`"]),
        ("- {id: e, factory: json}", "not-callable", ["after a colon"]),
        ("- {id: e, name: 'fractions:Fraction'}", "no-apply", ["write `factory`"]),
        ("- {id: logger, @Cache}", "reserved-service", ["`ctx.logger`", "`provides: appLogger`"]),
        ("- {id: c, @Cache, provides: {cahce: x}}", "unknown-service-name", ['no service "cahce"']),
    ],
)
def test_bad_input_is_named_with_its_place_and_fix(wired, only_fault, rows, code, words):
    text = only_fault(wired(rows), code)
    assert [word for word in words if word not in text] == [], text
    assert text.startswith("rows.yml:") and "fix: " in text


CACHE = "provides = ['cache']\ndef apply(ctx): ..."
USER = "inject = ['cache']\noptional = ['spare']\ndef apply(ctx): ..."


def test_the_warning_about_two_providers_shows_how_to_keep_both(planned, only_fault):
    rows = "[{id: fast, name: ./cache.py}, {id: slow, name: ./cache.py}, {id: user, name: ./user.py}]"
    text = only_fault(planned(rows, cache=CACHE, user=USER), "two-providers")
    provides, inject = [part for part in text.split("`") if part.startswith(("provides:", "inject:"))]
    plan = planned(rows, f"[{{id: slow, {provides}}}, {{id: user, {inject}}}]")
    assert plan.findings == [] and len(plan.order) == 3
    assert [by.id for by in plan.steps["user"].needs.values()] == ["slow"]


def test_each_group_has_the_services_that_it_isolates(planned):
    rows = """
    - {id: shared, name: ./cache.py}
    - {id: outside, name: ./user.py}
    - id: a
      group: true
      isolate: {cache: true}
      config:
        - {id: a-cache, name: ./cache.py}
        - {id: inner, group: true, config: [{id: a-user, name: ./user.py}]}
    - id: b
      group: true
      inject: {cache: second, spare: cache}
      config: [{id: b-cache, name: ./cache.py, provides: second}, {id: b-user, name: ./user.py}]
    """
    plan = planned(rows, cache=CACHE, user=USER)
    assert plan.findings == []
    served_by = {step.id: by.id for step in plan.order for by in step.needs.values()}
    assert served_by == {"outside": "shared", "a-user": "a-cache", "b-user": "b-cache"}
    assert plan.steps["b-user"].optional == ("cache",)


def test_injection_by_type_sees_only_what_is_visible(wired):
    rows = """
    - {id: main, @Engine}
    - {id: orders, @Orders}
    - id: tenant
      group: true
      isolate: [main]
      config: [{id: own, @Engine, provides: main}, {id: own-orders, @Orders}]
    """
    plan = wired(rows)
    assert (served(plan, "orders"), served(plan, "own-orders")) == ({"db": "main"}, {"db": "main@tenant"})


TYPED = """
from .parts import Cache, Engine
provides = {"made": Cache}
def apply(ctx, config, db: Engine, retries: int = 3, *, queries: "Engine | None" = None): ...
class Lazy:
    def apply(ctx, *, cache: Cache | None = None): ...
class Mistaken:
    def apply(ctx, db: Engine): ...
class Loop:
    provides = {"made": Engine}
    def apply(ctx, *, orders: "Orders | None" = None): ...
from .parts import Orders
"""


def test_a_plugin_takes_and_declares_typed_services(wired):
    plan = wired(
        "[{id: lazy, name: './typed.py:Lazy'}, {name: ./typed.py}, {id: main, @Engine}]", typed=TYPED
    )
    assert plan.steps["typed"].parameters == {"db": "main", "queries": "main"}
    lazy = plan.steps["lazy"]
    assert (lazy.parameters, lazy.inject, lazy.watches) == ({"cache": "made"}, (), ("made",))
    assert [step.id for step in plan.order] == ["main", "typed", "lazy"]


def test_an_optional_parameter_blocks_nothing(wired):
    plan = wired("[{id: lazy, name: './typed.py:Lazy'}, {id: cache, @Cache, config: {a: 1}}]", typed=TYPED)
    assert [step.id for step in plan.order] == ["lazy"]


def test_a_cycle_through_an_optional_parameter_is_a_cycle(wired, only_fault):
    plan = wired("[{id: loop, name: './typed.py:Loop'}, {id: orders, @Orders}]", typed=TYPED)
    assert "loop -> orders -> loop" in only_fault(plan, "cycle")


def test_a_service_in_the_place_of_the_config_is_refused(wired, only_fault):
    assert "apply(ctx, *, db" in only_fault(
        wired("[{name: './typed.py:Mistaken'}]", typed=TYPED), "bad-plugin"
    )


@pytest.mark.parametrize("declares", ["inject", "optional", "provides"])
def test_a_service_cannot_have_a_name_that_ctx_owns(planned, declares):
    plan = planned("- {name: ./p.py}", p=f"{declares} = ['logger']\ndef apply(ctx): ...")
    assert [found.code for found in plan.findings] == ["reserved-service"]
    assert plan.order == []


def test_a_given_service_stands_in_for_a_row_that_could_not_even_be_configured(wired):
    rows = "[{id: main, @Engine, config: {url: '${oc.env:NO_SUCH_URL}'}}, {id: orders, @Orders}]"
    plan = wired(rows, given={"main": object()})
    assert served(plan, "orders") == {"db": "main"}
    assert [step.id for step in plan.order] == ["orders"]


def test_a_misspelt_given_service_is_pointed_out(wired, only_fault):
    assert 'did you mean "main"' in only_fault(
        wired("[{id: main, @Engine}]", given={"mian": 1}), "unused-given"
    )


def test_a_value_that_only_production_has_is_not_judged(cli, write):
    write("parts.py", PARTS)
    write("rows.yml", "- {factory: './parts.py:Engine', config: {pool_size: '${oc.env:POOL_SIZE}'}}")
    assert cli("check", "--profile", "rows.yml", "--assume-env").code == 0


def test_a_secret_type_that_no_source_shows_is_not_quoted(planned, only_fault):
    code = """
    import pydantic
    from typing import Annotated
    def connect(login): ...
    connect.__annotations__["login"] = Annotated[pydantic.SecretStr, pydantic.Field(min_length=20)]
    """
    plan = planned("- {factory: './db.py:connect', config: {login: hunter2}}", db=code)
    assert "hunter2" not in only_fault(plan, "invalid-value")


def test_a_shipped_name_beside_a_module_of_the_users_is_pointed_out(planned, only_fault):
    text = only_fault(planned("- {name: values}", values="def apply(ctx): ..."), "hidden-module")
    assert "not your values.py" in text
    for advised in text.split("`")[1::2]:
        assert planned(f"- {advised}").findings == []


def test_check_fails_when_every_row_is_disabled_until_its_fix_is_run(cli, write):
    write("dev/profile.yml", "bundles: []")
    write("dev/cordis.patch.yml", "- insert: [{name: values, disabled: true}]")
    [found] = Plan(compose("./dev")).launch_findings
    assert found.message == "every row is disabled"
    assert cli("check", "--profile", "./dev").code == 1
    assert cli(*found.fix.split("`")[1].split()[1:]).code == 0
    assert cli("check", "--profile", "./dev").code == 0


@pytest.mark.parametrize("name", ["home", "selection"])
def test_a_service_may_be_called_home_or_selection(write, name):
    provider = f"provides = ['{name}']\ndef apply(ctx): ctx.provide('{name}', [])"
    write("provider.py", provider)
    write("user.py", f"inject = ['{name}']\ndef apply(ctx): ctx.{name}.append(ctx.id)")
    write("other.py", f"def apply(ctx): assert not isinstance(ctx.{name}, list)")
    rows = write("rows.yml", "[{name: ./provider.py}, {id: user, name: ./user.py}, {name: ./other.py}]")
    with boot(rows, strict=True) as ctx:
        assert getattr(ctx, name) == ["user"]


def test_a_service_cannot_be_a_positional_only_parameter_of_apply(planned, only_fault):
    plan = planned("- {name: ./user.py}", user="def apply(ctx, config, db, /): ...")
    assert "takes the wrong arguments" in only_fault(plan, "bad-plugin")


def test_the_rows_of_a_group_wait_for_what_it_injects(planned):
    rows = """
    - {id: team, group: true, inject: [db], config: [{id: member, factory: "builtins:list"}]}
    - {id: db, factory: "builtins:dict"}
    """
    assert [step.id for step in planned(rows).order] == ["db", "member"]


def test_a_row_that_is_stood_in_for_need_not_be_installed(planned):
    assert planned("- {id: db, factory: 'no_such_driver:connect'}", given={"db": object()}).findings == []
