import pytest

from tests.lsp.client import Editor


def underlined(editor, path, diagnostics):
    return [(editor.split(path, found["range"])[1], found["severity"]) for found in diagnostics]


def test_faults_come_and_go_with_the_unsaved_text(editor, dev):
    text = """
        - id: store
          config: {title: "😀😀", pageSize: lots of them, mdoe: fast}
        - {id: frnot}
        """
    found = editor.check(dev, text)
    assert underlined(editor, dev, found) == [("lots of them", 1), ("frnot", 2), ("mdoe", 2)]
    assert "front" in found[0]["message"] and found[1]["message"].endswith('fix: did you mean "front"?')
    assert all(item["code"] for item in found)
    assert editor.check(dev, "- {id: store, config: {mode: fast}}") == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('- {config: {title: "😀"}, id: "stroe"}', '- {config: {title: "😀"}, id: "store"}'),
        (
            '- {id: store, config: {title: "😀", mdoe: fast}}',
            '- {id: store, config: {title: "😀", mode: fast}}',
        ),
        ("- {id: front, disable: true}", "- {id: front, disabled: true}"),
        ("- {id: orders, config: {db: !service primry}}", "- {id: orders, config: {db: !service primary}}"),
        ("- {id: orders, config: {limt: 1}}", "- {id: orders, config: {limit: 1}}"),
        ("- {id: store, config: {tags: !apend [b]}}", "- {id: store, config: {tags: !append [b]}}"),
    ],
)
def test_did_you_mean_is_a_quick_fix_that_mends_the_fault(editor, dev, typed, meant):
    [found] = editor.check(dev, f"# first\n{typed}\n")
    [action] = editor.request(
        "textDocument/codeAction",
        textDocument={"uri": dev.as_uri()},
        range=found["range"],
        context={"diagnostics": [found]},
    )
    [edit] = action["edit"]["changes"][dev.as_uri()]
    assert (action["kind"], editor.edited_line(dev, edit)) == ("quickfix", meant)
    assert editor.check(dev, meant) == []


def test_a_fault_shows_in_each_file_that_it_concerns(editor, dev, base):
    editor.type(base, base.read_text(encoding="utf-8"))
    [found] = editor.check(dev, "- insert: [{id: front, name: shop.front}]")
    [there] = editor.diagnostics[base.as_uri()]
    assert there["message"] == found["message"] and there["range"]["start"]["line"] == 2
    assert found["relatedInformation"][0]["location"]["uri"] == base.as_uri()


def test_an_edit_in_one_file_breaks_another_that_is_not_open(editor, shop):
    profile, patch = shop / "profiles/prod/profile.yml", shop / "profiles/prod/cordis.patch.yml"
    editor.check(profile, "bundles: [hmr]")
    assert underlined(editor, patch, editor.diagnostics[patch.as_uri()]) == [("primary", 2)]
    editor.close(profile)
    editor.wait_for(patch, lambda found: not found)


def test_a_value_that_a_later_layer_overrides_is_marked(editor, dev, base):
    editor.type(base, base.read_text(encoding="utf-8"))
    editor.check(dev, "- {id: store, config: {page_size: 40, tags: !append [b]}}")
    [found] = editor.diagnostics[base.as_uri()]
    assert (editor.split(base, found["range"])[1], found["severity"], found["tags"]) == ("30", 4, [1])
    assert found["relatedInformation"][0]["location"]["uri"] == dev.as_uri()


def test_a_syntax_error_comes_alone(editor, dev, base):
    editor.check(dev, "- {id: store, config: {mode: fast}}")
    [found] = editor.check(base, "- insert:\n    - {id: store, name: 'shop.store}\n")
    assert "never closed" in found["message"]
    assert not editor.diagnostics.get(dev.as_uri())


def test_a_message_holds_no_secret(editor, dev):
    found = editor.check(
        dev, "- {id: store, config: {login: [hunter2-typed], pageSize: '${oc.env:SHOP_PASSWORD}'}}"
    )
    assert len(found) == 2 and "hunter2" not in str(found)


def test_a_first_line_can_assume_the_environment(editor, dev):
    patch = "- {id: store, config: {pageSize: '${oc.env:ONLY_IN_PRODUCTION}'}}"
    assert [found["code"] for found in editor.check(dev, patch)] == ["missing-variable"]
    assert editor.check(dev, f"# composer: --assume-env\n{patch}") == []


def test_a_profile_file(editor, shop):
    path = shop / "profiles/dev/profile.yml"
    assert underlined(editor, path, editor.check(path, "extends: base\nbundle: [hmr]")) == [("bundle", 2)]


def test_characters_that_only_python_takes_for_line_ends(editor, dev):
    found = editor.check(dev, '- {id: store, config: {title: "a\u2028b\x85c", mdoe: fast}}')
    assert underlined(editor, dev, found) == [("mdoe", 2)]


def test_an_editor_that_counts_in_bytes(work, write):
    path = write("rows.yml", "")
    with Editor(work, encoding="utf-8") as editor:
        found = editor.check(path, "- {id: 😀é, name: x, disable: true}")
        assert editor.capabilities["positionEncoding"] == "utf-8"
        assert underlined(editor, path, found) == [("disable", 2)]


def test_a_quick_fix_is_not_offered_for_a_line_that_has_changed_since(editor, dev):
    [found] = editor.check(dev, "- {id: front, disable: true}")
    editor.type(dev, "- {required: true, id: front}\n" + "- {id: front}\n" * 5000)  # Its check takes a while.
    document, context = {"uri": dev.as_uri()}, {"diagnostics": [found]}
    assert not editor.request(
        "textDocument/codeAction", textDocument=document, range=found["range"], context=context
    )
