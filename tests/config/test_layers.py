import sys
from importlib import import_module

import pytest

from composer import ComposerError, compose
from composer.config import Composition, select
from composer.config.importable import importable
from composer.config.locations import (
    shipped_patches,
    shipped_profiles,
)
from composer.diagnostics import render


def appends(word):
    return f"- {{id: fs, config: {{roots: !append [{word}]}}}}"


def test_all_six_layers_apply_in_order(write, home):
    write("kit/cordis.patch.yml", appends("bundle"))
    write(home / "profiles/parent/profile.yml", "extends: base\npatches: [extra.yml]")
    write(home / "profiles/parent/extra.yml", appends("parent-overlay"))
    write(home / "profiles/parent/cordis.patch.yml", appends("parent"))
    write("app/profile.yml", "extends: parent\nbundles: [../kit]")
    write("app/cordis.patch.yml", appends("child"))
    write(home / "cordis.patch.yml", appends("home"))
    write(home / "settings.yaml", "fs: {roots: !append [settings]}")
    composition = compose("./app", patches=[write("p.yml", appends("patch"))], overrides=["fs.roots+=set"])
    expected = ["bundle", "parent-overlay", "parent", "child", "home", "settings", "patch", "set"]
    assert composition.row("fs").config.plain() == {"roots": expected}


@pytest.mark.parametrize("extends", ["", "extends: web\n"])
def test_the_homes_profile_extends_the_shipped_one_of_its_name(write, home, extends):
    write(home / "profiles/web/profile.yml", f"{extends}without: ['@aetheri-ai/dsh-show-image']")
    composition = compose("web")
    assert "fs" in composition.by_id and "show-image" not in composition.by_id
    assert composition.diagnostics == []


def test_a_row_that_a_patch_inserts_gets_its_settings_as_it_is_inserted(write, home):
    write(home / "settings.yaml", "new: {a: settings, b: settings}")
    patch = write(
        "p.yml", "- insert: [{id: new, name: p, config: {a: 0, b: 0}}]\n- {id: new, config: {b: patch}}"
    )
    composition = compose(patches=[patch])
    assert composition.row("new").config.plain() == {"a": "settings", "b": "patch"}
    assert composition.diagnostics == []


def test_the_homes_files_pass_over_other_profiles_rows_but_not_misspellings(write, home):
    write(home / "cordis.patch.yml", "- {id: elsewhere, disabled: true}\n- {id: attachmnts, disabled: true}")
    write(home / "settings.yaml", "show-image: {}\nsystem-promt: {text: hi}")
    assert [found.fix for found in compose("base").diagnostics] == [
        'did you mean "attachments"?',
        'did you mean "system-prompt"?',
    ]


def test_a_row_list_takes_nothing_from_the_home(write, home):
    write(home / "settings.yaml", "fs: {roots: [x]}")
    assert compose(write("rows.yml", "- {id: fs, name: fs}")).row("fs").config.plain() == {}


def test_a_file_with_the_other_extension_is_pointed_out(write, home):
    write(home / "settings.yml", "fs: {}")
    [text] = map(render, compose().diagnostics)
    assert "settings.yml:1:1: warning: this file is not read" in text and "settings.yaml" in text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("extends: wbe", 'did you mean "web"'),
        ("extends: ../app", "without end"),
        ("bundles: [show-imag]", 'did you mean "show-image"'),
        ("bundles: [./nowhere]", "holds no cordis.patch.yml"),
        ("bundles: [{a: 1}]", "takes names"),
        ("patches: [picturs]", 'did you mean "pictures"'),
        ("- id: a", "a profile is a mapping"),
    ],
)
def test_a_faulty_profile_is_placed(write, text, words):
    write("app/profile.yml", text)
    with pytest.raises(ComposerError, match=r"profile.yml:1:\d+: error") as caught:
        compose("./app")
    assert words in str(caught.value)


def test_the_working_directory_is_never_searched(write):
    write("app/profile.yml", "extends: base")
    with pytest.raises(ComposerError, match=r"write \./app"):
        compose("app")


@pytest.mark.parametrize("profile", shipped_profiles())
def test_shipped_profiles_and_overlays_are_clean(cli, home, profile):
    for overlay in [(), *(("--patch", name) for name in shipped_patches())]:
        code, _, err = cli("check", "--profile", profile, *overlay)
        assert (code, err) == (0, ""), overlay
    assert not home.exists()


def test_a_missing_bundle_is_to_be_installed_for_the_profile_that_names_it(write):
    folder = write("app/profile.yml", "bundles: [kit]").parent
    with pytest.raises(ComposerError) as caught:
        compose("./app")
    assert f"`composer plugin add PACKAGE --profile {folder}`" in str(caught.value)


def test_a_bundle_that_another_profile_installed_is_not_found_on_the_import_path(write, work, monkeypatch):
    write("lib/kit-1.dist-info/METADATA", "Name: kit\nVersion: 1")
    write("lib/kit-1.dist-info/entry_points.txt", "[composer.bundles]\nkit = kit")
    write("lib/kit/cordis.patch.yml", "- insert: [{name: values}]")
    write("app/profile.yml", "bundles: [kit]")
    monkeypatch.syspath_prepend(work / "lib")
    assert list(compose("./app").by_id) == ["values"]
    write("lib/composer-installed.json", "{}")
    with pytest.raises(ComposerError, match='no bundle named "kit"'):
        compose("./app")


def test_a_profiles_packages_come_before_its_parents_and_its_env_files_are_watched(write, work):
    write("parent/profile.yml", "packages: lib")
    write("app/profile.yml", "extends: ../parent\npackages: lib\nenvFiles: .env")
    composition = compose("./app")
    assert composition.import_folders == [work / "app/lib", work / "parent/lib"]
    assert work / "app/.env" in composition.inputs


def test_a_choice_on_the_command_line_counts_as_the_layer_whose_place_it_takes(write):
    write("pyproject.toml", "[tool.composer]")
    write("profiles/dev/profile.yml", "patches: [cache/memory]")
    for name in ("memory", "disk"):
        write(f"patches/cache/{name}.patch.yml", f"- insert: [{{id: cache, name: {name}}}]")
    row = compose("dev", patches="cache/disk").row("cache")
    assert (row.name, row.history[0].kind) == ("disk", "profile")


def test_an_anchored_selection_finds_its_files_from_another_folder(write, monkeypatch, tmp_path):
    write("rows.yml", "- {id: a, name: p}")
    write("p.yml", "- {id: a, config: {x: 1}}")
    selection = select("rows.yml", "p.yml").anchored()
    monkeypatch.chdir(tmp_path)
    assert Composition(selection).checked().row("a").config.plain() == {"x": 1}


def test_two_profiles_each_get_their_own_module_of_one_name(write):
    try:
        for name in ("first", "second"):
            with importable([write(f"{name}/twin_module.py", f"NAME = {name!r}").parent]):
                assert name == import_module("twin_module").NAME
    finally:
        sys.modules.pop("twin_module", None)
