import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from composer import compose
from composer.graph import Plan


@pytest.fixture
def profile(write):
    """A profile whose packages hold the module `house_rules`, which provides the given service."""

    def profile(name, service):
        write(f"{name}/profile.yml", "packages: [./lib]")
        write(f"{name}/cordis.patch.yml", "- insert: [{id: rules, name: house_rules}]")
        write(f"{name}/lib/house_rules.py", f"provides = [{service!r}]\ndef apply(ctx): ...")
        write(f"{name}/lib/house_extras.py", f"OWNER = {name!r}")
        return compose(f"./{name}")

    return profile


def test_planning_leaves_the_import_system_as_it_was(profile, write):
    write("local.py", "def apply(ctx): ...")
    before = list(sys.path), list(sys.meta_path), list(sys.path_hooks)
    assert Plan(profile("one", "a")).findings == []
    assert Plan(compose(write("rows.yml", "- name: ./local.py"))).findings == []
    assert (sys.path, sys.meta_path, sys.path_hooks) == before


def test_each_profile_sees_its_own_modules_and_no_others(profile, write):
    one, two = profile("one", "a"), profile("two", "b")
    assert [Plan(each).steps["rules"].provides for each in (one, two, one)] == [("a",), ("b",), ("a",)]
    [found] = Plan(compose(write("rows.yml", "- name: house_rules"))).findings
    assert found.code == "no-such-plugin"


def test_planning_one_profile_again_imports_nothing_again(profile):
    one = profile("one", "a")
    assert Plan(one).steps["rules"].plugin.definition is Plan(one).steps["rules"].plugin.definition


def test_the_folders_stay_importable_until_the_last_user_is_done(profile):
    before = list(sys.path)
    plan = Plan(profile("one", "a"))
    with plan.importable():
        Plan(plan.composition)
        assert __import__("house_extras").OWNER == "one"
    assert sys.path == before


def test_a_plan_lists_only_its_own_source_files(write):
    plans = []
    for name in ("one", "two"):
        write(f"{name}/lib/shared.py", "")
        write(f"{name}/main.py", "from .lib import shared\ndef apply(ctx): ...")
        plans.append(Plan(compose(write(f"{name}/rows.yml", "- name: ./main.py"))))
    assert [path.parts[-3:] for path in plans[0].source_files] == [
        ("work", "one", "main.py"),
        ("one", "lib", "shared.py"),
    ]


@pytest.mark.parametrize("method", sorted({*multiprocessing.get_all_start_methods()} - {"fork"}))
def test_a_local_plugins_function_runs_in_a_process_pool(write, method):
    write("my app.v2/numbers.py", "FACTOR = 6")
    write(
        "my app.v2/sum.jobs.py",
        """
        from .numbers import FACTOR
        def times(number): return number * FACTOR
        def apply(ctx): ...
        """,
    )
    plan = Plan(compose(write("my app.v2/rows.yml", "- {id: jobs, name: ./sum.jobs.py}")))
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(plan.steps["jobs"].plugin.definition.times, 7).result() == 42


def test_a_module_that_fails_is_run_once_and_each_row_gets_the_same_traceback(planned, work):
    code = "with open('runs', 'a') as runs: runs.write('x')\nraise KeyError('broken')"
    plan = planned("".join(f"- {{id: row{n}, name: ./broken.py}}\n" for n in range(3)), broken=code)
    _, second, third = plan.findings
    assert (work / "runs").read_text() == "x" and second.traceback == third.traceback


def test_a_missing_attribute_is_named_with_all_that_leads_to_it(planned, only_fault):
    plan = planned("- {id: now, factory: 'datetime:datetime.nwo'}")
    assert 'datetime.datetime has no "nwo"' in only_fault(plan, "no-such-object")
