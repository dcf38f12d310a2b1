import pytest

from composer import boot
from composer.services.tools import Call
from tests.fake_provider import KEY, Say, Status, configure


@pytest.fixture(autouse=True)
def profile(write, home, fake, picture):
    write(home / "profiles/web/profile.yml", "bundles: [image-pathify]\nwithout: [read-image]")
    fake.install(home)
    picture("a.png"), picture("b.png", colour="blue")


def test_many_images_go_in_one_request_images_first(cli, fake, work):
    code, out, _ = cli("call", "analyze_image", "image= a.png", "images=[b.png, a.png, '']", "prompt=Which?")
    [request] = fake.requests
    assert code == 0 and out.startswith(f"Images in order:\n1. {work / 'a.png'}\n2. {work / 'b.png'}\n")
    assert [part["type"] for part in request.messages[0]["content"]] == ["image_url", "image_url", "text"]
    assert (request.last, request.max_tokens, "untrusted" in out) == ("Which?", 2048, True)


async def test_all_seven_settings_apply_live(fake, other, home, monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    async with boot("web") as ctx:
        text = await ctx.llm.route("fake/text")

        async def after(**settings):
            configure(home, {"image-pathify": settings})
            await ctx.loader.reload()
            await ctx.tools.call("analyze_image", {"image": "a.png"})
            return other.requests[-1]

        request = await after(visionBaseUrl=other.url, apiKeyEnv="MINE")
        assert (request.path, request.model, request.key) == (
            "/chat/completions",
            "deepseek-v4-flash-vision-exp",
            KEY,
        )
        assert request.body["thinking"] == {"type": "disabled"} and fake.requests == []
        request = await after(disableThinking=False, maxTokens=0)
        assert "thinking" not in request.body and request.max_tokens is None
        request = await after(
            disableThinking=True, visionModel="other", models=[{"provider": "fake", "model": "x"}]
        )
        assert request.model == "other" and "thinking" not in request.body
        assert not await ctx.agent.admits_images(text)
        await after(models=[{"provider": "fake", "model": "text"}])
        assert await ctx.agent.admits_images(text)
        await after(relaxAdmission=False)
        assert not await ctx.agent.admits_images(text)


async def test_each_model_is_refused_the_tool_that_is_not_for_it():
    async with boot("web") as ctx:
        text, vision = [Call(await ctx.llm.route("fake", model)) for model in ("text", "vision")]
        refused = await ctx.tools.call("read_image", {"file_path": "a.png"}, text)
        assert refused.text.startswith("Do not use read_image") and "analyze_image" in refused.text
        refused = await ctx.tools.call("analyze_image", {"image": "a.png"}, vision)
        assert refused.text == "Do not use analyze_image: the current model can view images."


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Status(400, "bad picture"), "Vision API 400: "),
        (
            Say(reasoning="long", truncated=True),
            "Vision API returned an empty message (finish_reason=length)",
        ),
    ],
)
def test_its_own_endpoint_is_the_only_one_tried(cli, fake, other, reply, words):
    other.default = reply
    code, _, err = cli(
        "call", "analyze_image", "image=a.png", "--set", f"image-pathify.visionBaseUrl={other.url}"
    )
    assert code == 1 and words in err and fake.requests == []


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["images=[' ']"], "image or images must include a non-empty path or URL"),
        (
            ["image=a.png", "--set", "image-pathify.visionBaseUrl=https://x.invalid"],
            "Vision API is not configured.",
        ),
        (["image=a.png", "--set", "image-pathify.visionBaseUrl=''"], "Vision API base URL is empty."),
    ],
)
def test_errors(cli, words, error):
    code, _, err = cli("call", "analyze_image", *words)
    assert code == 1 and error in err


def test_a_url_on_this_machine_is_not_fetched(cli, other):
    assert cli("call", "analyze_image", f"image={other.url}/a.png").code == 1
    assert other.log == []


@pytest.mark.parametrize("setting", ["relaxAdmission=false", "models=[{provider: x, model: y}]"])
def test_its_refusal_holds_beside_read_image(cli, write, home, setting):
    write(home / "profiles/headless/profile.yml", "bundles: [image-pathify]")
    code, _, err = cli("headless", "Look.", "--image", "a.png", "--set", f"image-pathify.{setting}")
    assert code == 1 and "does not support image input" in err and "image-pathify's settings" in err


def test_cross_api_false_forbids_its_own_endpoint_on_another_server(cli, fake, other):
    words = ["call", "analyze_image", "image=a.png", "--set", "vision.crossApi=false", "--set"]
    code, _, err = cli(*words, f"image-pathify.visionBaseUrl={other.url}")
    assert code == 1 and "vision.crossApi is false" in err and other.log == []
    assert cli(*words, f"image-pathify.visionBaseUrl={fake.url}").code == 0


def test_qwen_is_told_not_to_think_in_its_own_words(cli, other, home):
    configure(home, {"image-pathify": {"visionBaseUrl": other.url, "visionModel": "qwen3-vl-plus"}})
    assert cli("call", "analyze_image", "image=a.png").code == 0
    assert other.requests[0].body["enable_thinking"] is False and "thinking" not in other.requests[0].body


def test_a_blank_model_is_refused(cli):
    assert cli("check", "--set", "image-pathify.visionModel=' '").code == 1


def test_beside_read_image_a_text_model_has_one_tool_and_one_instruction(cli, fake):
    assert cli("plugin", "add", "image-pathify", "--profile", "headless").code == 0
    both = ("analyze_image", {"image": '["[Image #1]", "b.png"]'})
    fake.script(Say(calls=[("read_image", {"image_index": 1})]), Say(calls=[both]))
    assert cli("headless", "What is it?", "--image", "a.png").code == 0
    first, refused, looked, _ = fake.requests
    assert "analyze_image" in first.tools and "analyze_image" in first.system
    assert "read_image" not in first.tools and "read_image" not in first.system
    assert "Call analyze_image instead" in refused.tool_results[0] and len(looked.images) == 2


def test_the_command_that_stores_its_key_names_the_home_in_use(cli, fake, tmp_path, write):
    elsewhere = write(tmp_path / "elsewhere/profiles/web/profile.yml", "bundles: [image-pathify]").parents[2]
    fake.install(elsewhere)
    remote = "image-pathify.visionBaseUrl=https://x.invalid"
    err = cli("call", "analyze_image", "image=a.png", "--set", remote, "--home", elsewhere).err
    assert f"composer credentials set IMAGE_PATHIFY_API_KEY --home {elsewhere}" in err
