import gc

import pytest

from composer import boot
from composer.collector import collector_paused


@pytest.fixture(autouse=True)
def enabled_afterwards():
    yield
    gc.enable()


@pytest.mark.parametrize("is_enabled", [True, False])
def test_rows_start_with_the_collector_as_the_program_had_it(write, is_enabled):
    if not is_enabled:
        gc.disable()
    with boot(write("app.yml", "- {id: seen, factory: 'gc:isenabled'}")) as ctx:
        assert (ctx.seen, gc.isenabled()) == (is_enabled, is_enabled)


def test_a_pause_that_ends_just_as_another_begins_leaves_the_collector_on(monkeypatch):
    other_thread, look = collector_paused(), gc.isenabled
    other_thread.__enter__()

    def look_and_be_overtaken():
        seen = look()
        other_thread.__exit__(None, None, None)
        return seen

    monkeypatch.setattr(gc, "isenabled", look_and_be_overtaken)
    with collector_paused():
        pass
    assert look()
