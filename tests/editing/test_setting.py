import asyncio
import os
import random

import pytest

from composer import ComposerError, boot, compose
from composer.documents.edits import same
from composer.editing.rows import save_settings, set_values, unset_values

ASSIGNMENTS = [
    "greeting=hi",
    "greeting=#fff",
    "greeting='1.10'",
    "greeting=!reset",
    "greeting=${oc.env:NOT_SET,hey}",
    "greeting=!!js \"1 ? 'a' : 'b'\"",
    "names+=bo",
    "names+=[cy, di]",
    "names=[eve]",
    "names=!reset",
    "names[0]=al",
    r"headers.x\.y=z",
    "headers={b: '2'}",
    "headers=!override {c: '3'}",
    "headers=!reset",
    "headers.a=!reset",
    "models.0.size=4",
    "models+={id: n}",
]


@pytest.mark.parametrize("seed", range(12))
def test_saved_assignments_mean_what_they_mean_as_options(seed, mine, config, write, settings):
    rng = random.Random(seed)
    if seed % 3 == 0:
        write(settings, "greeter:\n  names: !append [sy]\n  headers: {s: '0'}\n")
    for assignment in rng.choices(ASSIGNMENTS, k=8):
        if "[0]" in assignment and not config().get("names"):
            continue
        expected = config(overrides=[f"greeter.{assignment}"])
        assert not set_values(mine, [f"greeter.{assignment}"]).overridden
        assert same(config(), expected), assignment


def test_set_then_unset_gives_the_file_back(mine, patch, write):
    text = b"\xef\xbb\xbf# Mine.\r\n- id: greeter  # loud\r\n  config:\r\n    times: 2\r\n\r\n# The end.\r\n"
    write(patch, text)
    set_values(mine, ["greeter.headers.b=x", "fan.speed=3"])
    added = b"times: 2\r\n    headers:\r\n      b: x\r\n"
    assert (
        patch.read_bytes()
        == text.replace(b"times: 2\r\n", added) + b"- id: fan\r\n  config:\r\n    speed: 3\r\n"
    )
    unset_values(mine, ["greeter.headers.b", "fan.speed"])
    assert patch.read_bytes() == text


def test_each_key_goes_to_the_settings_only_if_they_hold_it(mine, patch, settings, write):
    write(settings, "other: {a: 1}\ngreeter:\n  headers:\n    s: old  # mine\n")
    outcome = set_values(mine, ["greeter.headers={s: new, p: x}"])
    assert set(outcome.files) == {patch, settings}
    assert settings.read_text() == "other: {a: 1}\ngreeter:\n  headers:\n    s: new  # mine\n"
    assert patch.read_text() == "- id: greeter\n  config:\n    headers:\n      p: x\n"


def test_a_row_of_your_own_is_changed_where_it_is_inserted(mine, patch, write, work):
    text = f"- insert:\n    - name: '{work}/kit/fan.py'\n      id: own\n      config: {{a: 1}}\n"
    write(patch, text)
    set_values(mine, ["own.a=2"])
    assert patch.read_text() == text.replace("a: 1", "a: 2")
    unset_values(mine, ["own.a"])
    assert patch.read_text() == text.replace("      config: {a: 1}\n", "")


def test_a_row_that_a_later_layer_inserts_is_set_where_that_works(mine, home, settings, write, work, config):
    write(home / "cordis.patch.yml", f"- insert: [{{id: late, name: '{work}/kit/fan.py'}}]\n")
    write("extra.yml", "- insert: [{id: later, name: ./kit/fan.py}]\n")
    outcome = set_values(mine._replace(patches=("extra.yml",)), ["late.a=1", "later.a=2"])
    assert outcome.files == [home / "cordis.patch.yml", settings]
    assert (config("late"), config("later", patches=["extra.yml"])) == ({"a": 1}, {"a": 2})


@pytest.mark.parametrize(
    "text",
    [
        "- {id: greeter, config: &shared {greeting: a}}\n- {id: fan, config: *shared}\n",
        "- id: greeter\n  jsonpatch: [{op: add, path: /greeting, value: a}]\n",
        "- {id: greeter, name: other, config: {greeting: a}}\n",
    ],
    ids=["shared by an anchor", "set by a JSON Patch", "skipped by its guard"],
)
def test_a_patch_that_cannot_take_the_value_is_followed_by_a_new_one(text, mine, patch, write, config):
    write(patch, text)
    set_values(mine, ["greeter.greeting=b"])
    assert patch.read_text() == text + "- id: greeter\n  config:\n    greeting: b\n"
    assert config()["greeting"] == "b"


@pytest.mark.parametrize(
    "hiding",
    ["", "disabled: true", "config: {times: 3}", "config: {greeting: '???'}", "config: {names: 5}"],
)
def test_a_value_that_the_plugin_rejects_is_refused_whatever_hides_it(hiding, mine, home, patch, write):
    write(home / "cordis.patch.yml", f"- id: greeter\n  {hiding}\n")
    with pytest.raises(ComposerError, match=r"greeter\.times: should be a valid integer"):
        set_values(mine, ["fan.a=1", "greeter.times=many"])
    assert not patch.exists()


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("greeter.greting=hi", 'did you mean "greeting"'),
        ("greter.times=1", 'did you mean "greeter"'),
        ("greeter.models+={size: 2}", "id is required"),
        ("greeter.names.7=x", "not an item of this list"),
        ("greeter.headers[0]=x", "picks an item of a list"),
        ("greeter.headers+=x", "cannot append"),
        ("greeter.greeting=${nope.x}", 'no row has the id "nope"'),
        ("greeter.greeting=[a", "expected `,` or `]`"),
    ],
)
def test_refusals_name_the_cause(assignment, message, mine, patch):
    with pytest.raises(ComposerError) as caught:
        set_values(mine, [assignment])
    assert message in str(caught.value)
    assert not patch.exists()


def test_one_bad_secret_cannot_replace_another_and_is_not_shown(mine, patch, write):
    write(patch, "- {id: greeter, config: {apiKey: 111222}}\n")
    with pytest.raises(ComposerError) as caught:
        set_values(mine, ["greeter.apiKey=333444"])
    assert "333444" not in str(caught.value)


def test_a_value_that_breaks_the_row_that_refers_to_it_is_refused(mine, patch, write):
    write(patch, "- {id: fan, config: {n: 1}}\n- {id: greeter, config: {times: '${fan.n}'}}\n")
    with pytest.raises(ComposerError, match=r"greeter\.times"):
        set_values(mine, ["fan.n=many"])


def test_faults_that_were_there_block_nothing(mine, home, patch, settings, write):
    write(
        patch, "- {id: gone, disabled: true}\n- {id: greeter, config: {greeting: '???', times: x, odd: 1}}\n"
    )
    write(settings, "greeter: [unclosed\n")
    write(home / "cordis.patch.yml", "not: a list\n")
    write("kit/fan.py", "raise RuntimeError('broken')")
    outcome = set_values(mine, ["greeter.greeting=hi", "fan.a=1"])
    assert outcome.files == [patch]
    said = " ".join(found.message for found in outcome.findings)
    assert "greeter.times" in said and 'no row has the id "gone"' in said


@pytest.mark.parametrize(
    "text", ["- id: greeter\n config: [\n", "[]\n- id: greeter\n", "greeter: {times: 2}\n"]
)
def test_a_file_that_does_not_parse_is_left_as_it_is(text, mine, patch, write):
    write(patch, text)
    with pytest.raises(ComposerError, match=r"cordis\.patch\.yml:\d+:\d+"):
        set_values(mine, ["greeter.times=3"])
    assert patch.read_text() == text


def test_a_later_layer_that_overrides_is_named(mine, home, write):
    later = write(home / "cordis.patch.yml", "- id: greeter\n  config:\n    times: 9\n")
    (found,) = set_values(mine, ["greeter.times=2", "greeter.greeting=hi"]).overridden
    assert (found.place.source.path, found.place.line) == (later, 3)
    assert "greeter.times" in found.message


def test_unset_takes_the_last_of_your_values_and_says_what_is_left(mine, patch, settings, write, config):
    write(patch, "- {id: greeter, config: {times: 2}}\n")
    write(settings, "greeter:\n  times: 3\n")
    (left,) = unset_values(mine, ["greeter.times"]).findings
    assert (config()["times"], left.place.source.path, settings.read_text()) == (2, patch, "")
    assert not unset_values(mine, ["greeter.times"]).findings
    assert "times" not in config()


def test_unset_leaves_a_bundles_value_and_points_to_it(mine):
    outcome = unset_values(mine, ["greeter.names"])
    assert not outcome.files
    assert "greeter.names=!reset" in outcome.findings[0].fix


def test_unset_counts_items_in_the_whole_list(mine, patch, write, config):
    write(patch, "- {id: greeter, config: {names: !append [bo, cy, di]}}\n")
    unset_values(mine, ["greeter.names.0", "greeter.names[1]", "greeter.names[2]"])
    assert config()["names"] == ["ada", "di"]


def test_unset_clears_a_patch_whose_row_is_gone(mine, patch, write):
    write(patch, "- {id: gone, config: {a: 1}}\n")
    unset_values(mine, ["gone.a"])
    assert not compose("mine").diagnostics


async def test_a_form_saves_text_as_text_in_a_running_host(mine, settings):
    async with boot("mine") as ctx:
        values = {"greeting": "${oc.env:HOME}", "apiKey": "???", "headers": {"b": "2"}, "names": ["1"]}
        await asyncio.to_thread(save_settings, ctx.loader.selection, "greeter", values)
        await ctx.loader.reload()
        got = ctx.greeter
        assert (got.greeting, got.api_key, got.headers, got.names) == tuple(values.values())
    assert settings.read_text().count("!override") == 1


def test_a_form_resets_and_is_checked(mine, settings, write):
    write(settings, "greeter:\n  times: 3\n  greeting: hi  # mine\n")
    with pytest.raises(ComposerError, match=r"greeter\.names"):
        save_settings(mine, "greeter", {"names": 5}, reset=["times"])
    assert "times" in settings.read_text()
    save_settings(mine, "greeter", {"greeting": "yo"}, reset=["times", "apiKey"])
    assert settings.read_text() == "greeter:\n  greeting: yo  # mine\n"


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_new_settings_are_for_their_owner_alone(mine, settings):
    save_settings(mine, "greeter", {"apiKey": "sk-test"})
    assert settings.stat().st_mode & 0o777 == 0o600


def test_an_item_of_a_list_that_only_a_later_layer_has_is_refused(mine, patch, write):
    later = write("later.yml", "- {id: fan, config: {speeds: [1, 2]}}")
    with pytest.raises(ComposerError, match=r"fan\.speeds is a list that a later layer sets"):
        set_values(mine._replace(patches=(str(later),)), ["fan.speeds[0]=3"])
    assert not patch.exists()


def test_several_items_are_unset_by_the_numbers_that_they_had(mine, patch, write, config):
    write(patch, f"- {{id: fan, config: {{speeds: {list(range(12))}}}}}")
    unset_values(mine, ["fan.speeds[2]", "fan.speeds[10]"])
    assert config("fan")["speeds"] == [0, 1, 3, 4, 5, 6, 7, 8, 9, 11]
