from composer.diagnostics import Diagnostic, Place, Source, new_findings, render


def test_a_files_control_characters_do_not_reach_the_terminal():
    place = Place(Source("title: \x1b[2J"))
    text = render(Diagnostic("no \x1b[2J here", place, "delete \x1b[2J"))
    assert "\x1b" not in text and text.count("[2J") == 3


def test_a_finding_is_new_if_there_is_one_more_of_its_kind():
    old = Diagnostic("at line 1", code="unknown-key", row="db", subject="prot")
    moved, second = old._replace(message="at line 2"), old._replace(message="at line 3")
    assert new_findings([old], [moved]) == []
    assert new_findings([old], [moved, second]) == [second]
