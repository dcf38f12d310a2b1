def test_a_key_shows_its_type_default_and_layers(editor, dev):
    text = editor.hover(dev, '- id: store\n  config: {title: "😀", page‸Size: "${oc.env:PAGE,40}"}')
    assert text.split("\n\n") == [
        "`pageSize`: `int`, default `20`",
        "Goods on one page.",
        "`store.pageSize` = `40`",
        "- set at `profiles/dev/cordis.patch.yml:2:34`: `${oc.env:PAGE,40}`\n"
        "- set at `profiles/base/cordis.patch.yml:2:68`: `30` (overridden)",
    ]


def test_a_mapping_lists_what_is_set_before_the_defaults(editor, dev):
    text = editor.hover(dev, "- {id: store, config: {re‸try: {waitMs: 4}}}")
    assert text.index("`store.retry.waitMs` = `4`") < text.index("`store.retry.maxTries` = `3` (default)")


def test_an_unknown_key_is_not_passed_on(editor, dev):
    assert "`store.colour` is not passed on" in editor.hover(dev, "- {id: store, config: {col‸our: red}}")


def test_the_hover_covers_the_word(editor, dev):
    found = editor.ask("hover", dev, '- {id: store, config: {title: "😀😀", ‸mode: fast}}')
    assert editor.split(dev, found["range"])[1] == "mode"


def test_an_overridden_value_says_so(editor, dev, base):
    editor.type(dev, "- {id: store, config: {page_size: 40}}")
    text = editor.hover(base, base.read_text(encoding="utf-8").replace("pageSize", "pa‸geSize"))
    assert "`store.pageSize` = `40`" in text and "`30` (**this one is overridden**)" in text


def test_an_appended_list_overrides_nothing(editor, dev):
    text = editor.hover(dev, "- {id: store, config: {tags: !append [‸b]}}")
    assert "`store.tags` = `[a, b]`" in text and "- added at" in text and "overridden" not in text


def test_a_nested_key_and_a_factorys_parameter(editor, dev):
    assert "default `3`" in editor.hover(dev, "- id: store\n  config:\n    retry:\n      max‸Tries: 9")
    assert "`int`, default `10`" in editor.hover(dev, "- {id: orders, config: {li‸mit: 1}}")


def test_a_row_says_whether_it_runs_and_who_serves_it(editor, dev):
    text = editor.hover(dev, "- id: fr‸ont")
    assert "plugin `shop.front`" in text and "**Runs**" in text and "store: served by store" in text
    text = editor.hover(dev, "- id: fr‸ont\n- {id: store, disabled: true}")
    assert "**Blocked**" in text and "is disabled" in text


def test_a_disabled_rows_keys_are_still_described(editor, dev):
    assert "`pageSize`: `int`" in editor.hover(dev, "- {id: store, disabled: true, config: {p‸ageSize: 1}}")
    shipped = "- insert: [{name: hmr, disabled: true, config: {inter‸valMs: 1}}]"
    assert "How often the files" in editor.hover(dev, shipped)


def test_a_service_and_an_expression_show_their_target(editor, dev):
    assert "factory `shop.parts:Database`" in editor.hover(
        dev, "- {id: orders, config: {db: !service pri‸mary}}"
    )
    text = editor.hover(dev, '- {id: orders, config: {label: "😀 ${store.title} ${store.page‸Size}"}}')
    assert text.startswith("`store.pageSize` = `30`")


def test_a_field_is_described(editor, dev, shop):
    assert "Keep the row from running." in editor.hover(dev, "- {id: front, disa‸bled: false}")
    assert "come first" in editor.hover(shop / "profiles/dev/profile.yml", "ext‸ends: base")


def test_secrets_stay_hidden(editor, dev, work):
    (work / "secret").write_text("hunter2-from-file\n")
    for config in (
        "lo‸gin: hunter2-typed",
        "ti‸tle: '${oc.env:SHOP_PASSWORD}'",
        f"ti‸tle: '${{file:{work}/secret}}'",
        "login: hunter2-copied, ti‸tle: 'a ${.login}'",
        "login: hunter2-copied, title: '${.lo‸gin}'",
    ):
        text = editor.hover(dev, f"- {{id: store, config: {{{config}}}}}")
        assert "???" in text and "hunter2" not in text


def test_a_files_text_cannot_become_markup(editor, dev):
    text = editor.hover(dev, "- {id: store, config: {ti‸tle: 'a`![x](y)'}}")
    assert "= `` a`![x](y) ``" in text


def test_half_typed_text_and_empty_places(editor, dev):
    assert "Goods on one page." in editor.hover(
        dev, "- id: store\n  config:\n    mode: fast\n    page‸Size\n"
    )
    assert editor.hover(dev, "# a comm‸ent\n- id: store") is None
    assert editor.hover(dev, "- id: store\n‸") is None
