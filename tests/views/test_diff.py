"""What `diff` counts as a change, and what it may show of one."""

import pytest

from composer.views.diff import row_changes


def changes(before, after):
    return [(value.before, value.after) for row in row_changes(before, after) for value in row.values]


@pytest.mark.parametrize("typed", ["true", "1.0", "'1'"])
def test_a_change_of_type_is_a_change(patched, typed):
    assert len(changes(patched(), patched(sets=[f"a.x={typed}"]))) == 1


def test_a_value_is_hidden_if_either_side_calls_it_secret(patched):
    untagged, tagged = patched(sets=["a.x=hunter2"]), patched(sets=["a.x=!secret hunter3"])
    assert changes(untagged, tagged) == changes(tagged, untagged) == [("???", "???")]


def test_a_value_that_has_moved_to_a_secret_key_of_another_row_is_hidden(patched):
    before, after = patched(sets=["a.x=hunter2-old"]), patched(sets=["inner.password=hunter2-old"])
    assert "hunter2" not in str(changes(before, after))
