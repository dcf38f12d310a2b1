"""Settings → Models, in Chromium: providers, their keys, the default, and the offers."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.fake_provider import KEY, Status, configure
from tests.host.plugins.webapp.running import hold, save, settings_in


def add_server(page, name, url, key=""):
    page.get_by_role("button", name="Add a provider").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("combobox").first.select_option(label="Another server…")
    dialog.get_by_label("Name", exact=True).fill(name)
    dialog.get_by_label("Base URL").fill(f"{url}/v1")
    dialog.get_by_label("API key").fill(key)
    dialog.get_by_role("button", name="Add").click()
    expect(dialog).to_be_hidden()


def open_models(app, page):
    app.visit(page, "settings/models")
    expect(page.get_by_role("heading", name="DeepSeek")).to_be_visible()


def stored_keys(home):
    return yaml.safe_load((home / ".credentials.yaml").read_text())["refs"]


@pytest.mark.parametrize("use", [{"provider": "fake", "model": "vision"}, {"model": "fake/vision"}])
def test_removing_a_provider_releases_the_settings_that_name_it(start, fake, other, home, page, use):
    other.install(home, name="second")
    fake.install(home)
    configure(home, {"dsh-read-image": {**use, "maxTokens": 9}})
    app = start()
    open_models(app, page)
    page.get_by_role("button", name="Remove fake").click()
    expect(page.get_by_role("dialog")).to_contain_text("Read image: ")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("second is now the default")).to_be_visible()
    assert "fake" not in str(settings_in(home))
    assert settings_in(home)["dsh-read-image"] == {"maxTokens": 9}
    app.ask("Hello")
    assert other.requests[-1].last == "Hello"


def test_removing_a_provider_reaches_disabled_rows_and_lists_but_empties_none(
    start, fake, other, home, write
):
    for name in ("fake", "second", "third"):
        other.install(home, name=name)
    write(home / "profiles/web/profile.yml", "bundles: [image-pathify]")
    write(home / "cordis.patch.yml", "- {id: dsh-read-image, disabled: true}")
    pairs = [{"provider": name, "model": "text"} for name in ("fake", "second")]
    sections = {
        "dsh-read-image": {"provider": "fake", "model": "vision"},
        "compaction": {"summarizationProvider": "fake", "summarizationModel": "text"},
        "image-pathify": {"models": pairs},
    }
    configure(home, sections)
    app = start()
    assert len(app.get("/api/settings/providers/uses", id="fake")) == 3
    app.client.delete("/api/settings/providers", params={"id": "fake"}).raise_for_status()
    assert "fake" not in str(settings_in(home))
    app.client.delete("/api/settings/providers", params={"id": "second"}).raise_for_status()
    assert settings_in(home)["image-pathify"] == {"models": pairs[1:]}  # With none, it would admit all.


@pytest.mark.parametrize("staying", [["second"], []])
def test_a_provider_taken_out_of_the_box_of_yaml_is_released_too(start, fake, other, home, page, staying):
    other.install(home, name="second")
    fake.install(home)
    configure(home, {"dsh-read-image": {"provider": "fake"}})
    start().visit(page, "settings/plugins/llm-pi-ai")
    box = page.get_by_label("Providers", exact=True)
    shown = yaml.safe_load(box.input_value())
    box.fill(yaml.safe_dump({name: shown[name] for name in staying}))
    save(page)
    expect(page.locator("#toasts")).to_contain_text("Read image: Provider")
    assert "fake" not in str(settings_in(home))
    assert settings_in(home).get("agent-default-model", {}).get("provider") == next(iter(staying), None)


def test_a_provider_that_another_file_names_is_not_removed(start, fake, home, write):
    fake.install(home)
    write(home / "cordis.patch.yml", "- {id: dsh-read-image, config: {provider: fake}}")
    before = settings_in(home)
    response = start().client.delete("/api/settings/providers", params={"id": "fake"})
    assert "cordis.patch.yml:1" in response.json()["diagnostics"][0]["fix"]
    assert settings_in(home) == before


def test_a_provider_whose_key_is_refused_does_not_become_the_default(start, other, home, page):
    other.default = Status(401, "wrong key")
    open_models(start(), page)
    add_server(page, "box", other.url, "wrong")
    expect(page.locator("#toasts")).to_contain_text('"box" was not made the default')
    assert "agent-default-model" not in settings_in(home)


def test_a_default_whose_key_is_refused_gives_way_to_a_provider_that_works(app, fake, other, page):
    open_models(app, page)
    add_server(page, "spare", other.url)
    expect(page.get_by_label("Default model")).to_have_value("fake/text")
    fake.default = Status(401, "wrong key")
    add_server(page, "box", other.url)
    expect(page.get_by_label("Default model")).to_have_value("box/text")


def test_a_server_named_as_one_of_the_catalogue_is_not_sent_its_key(start, other, home, page, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    open_models(start(), page)
    add_server(page, "openai", other.url)
    page.get_by_role("button", name="Edit OpenAI").click()
    page.get_by_role("dialog").get_by_label("API key").fill("its-own-key")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("button", name="Test OpenAI").click()
    expect(page.get_by_text("answered in")).to_be_visible()
    assert other.requests[-1].key == "its-own-key"
    assert "for-openai-alone" not in str([request.headers for request in other.log])
    assert stored_keys(home) == {"OPENAI_2_API_KEY": "its-own-key"}


def test_a_provider_is_saved_only_once_its_card_is_new_so_a_test_is_not_lost(app, page):
    open_models(app, page)
    page.get_by_role("button", name="Edit fake").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("API key").fill(KEY)
    release = hold(page, "**/api/settings/providers", method="GET")
    with page.expect_response(lambda response: response.request.method == "POST") as saving:
        dialog.get_by_role("button", name="Save").click()
    saving.value.finished()
    page.evaluate("() => fetch('/api/settings/plugins')")  # By now the page has read the answer.
    assert dialog.is_visible()
    release()
    page.get_by_role("button", name="Test fake").click()
    expect(page.get_by_role("region", name="fake")).to_contain_text("fake/text answered")


def test_a_new_provider_takes_no_name_that_a_key_or_a_plugin_has(start, other, home, page, write):
    write(home / "profiles/web/profile.yml", "bundles: [image-pathify]")
    app = start()
    app.post("/api/settings/plugin", row="agent", keys={"BOX_API_KEY": "of-a-plugin"})
    open_models(app, page)
    add_server(page, "box", other.url, "of-the-box")
    add_server(page, "image-pathify", other.url, "of-the-other")
    keys = stored_keys(home)
    assert (keys["BOX_API_KEY"], keys["BOX_2_API_KEY"]) == ("of-a-plugin", "of-the-box")
    assert "IMAGE_PATHIFY_API_KEY" not in keys


def test_a_green_test_goes_when_the_key_changes_elsewhere(start, fake, home, page):
    fake.install(home, apiKeyEnv="FAKE_KEY")
    app = start()
    app.post("/api/settings/providers", id="fake", key=KEY)
    open_models(app, page)
    page.get_by_role("button", name="Test fake").click()
    expect(page.get_by_text("fake/text answered")).to_be_visible()
    app.post("/api/settings/plugin", row="agent", keys={"FAKE_KEY": "another-key"})
    expect(page.get_by_text("fake/text answered")).to_be_hidden()


def test_a_link_leads_to_the_key_of_a_provider(app, page):
    app.visit(page, "settings/models/deepseek-official")
    expect(page.get_by_label("API key of DeepSeek")).to_be_focused()


def test_text_recognition_and_keyless_search_are_offered_with_what_they_cost(start, fake, home, page):
    fake.install(home, models=["text"])
    start().visit(page, "settings/abilities")
    reading = page.get_by_role("region", name="Read the text in pictures")
    expect(reading).to_contain_text("400 MB")
    expect(reading.locator("code")).to_contain_text("install")
    search = page.get_by_role("region", name="Search with no key")
    expect(search).to_contain_text("public engines")
    search.get_by_role("button", name="Switch on").click()
    expect(search).to_be_hidden()
    assert settings_in(home)["web-search-ddgs"] == {"enabled": True}
