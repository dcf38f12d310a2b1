"""What a route is sent of the images in a conversation."""

import io

import pytest
from PIL import Image as Pillow

from composer import boot
from composer.services.llm import LlmError, Request
from composer.services.messages import Image, Message, Text, ToolCall, ToolResult
from tests.host.wire.asking import ask
from tests.host.wire.official import check_request


@pytest.fixture
def stored(picture):
    async def stored(*arguments, **options):
        async with boot("base") as ctx:
            return await ctx.attachments.save(picture(*arguments, **options).read_bytes())

    return stored


def opened(request):
    return [Pillow.open(io.BytesIO(data)) for data in request.images]


def shown(image):
    result = ToolResult("1", "show", (Text("shown"), image))
    return [Message("assistant", (ToolCall("1", "show", "{}"),)), Message("tool", (result,))]


async def test_a_model_that_sees_gets_a_copy_that_it_takes_and_another_a_placeholder(fake, home, api, stored):
    fake.install(home, api=api, requestImagePixelBudget=1200)
    pasted, private = await stored("a.webp", (80, 60)), await stored("b.png", colour="blue")
    history = [Message.user("What is it?", Image(pasted)), *shown(Image(private, display_only=True))]
    for route in ("fake/vision", "fake/text", "fake/vision"):
        await ask(*history, route=route)
    seeing, blind, again = fake.requests
    check_request(seeing)
    assert [(image.format, image.size) for image in opened(seeing)] == [("PNG", (40, 30))]
    assert seeing.raw == again.raw
    assert f"[image omitted because this model accepts text only; attachment {pasted.id[:15]}]" in blind.text
    assert (blind.images, blind.tool_results) == ([], ["shown"])


async def test_a_long_screenshot_goes_as_tiles_with_a_note(fake, home, stored):
    fake.install(home, model="vision")
    await ask(Message.user(Image(await stored(size=(400, 5000)))))
    assert [image.width for image in opened(fake.requests[0])] == [400] * 5
    assert "cut into 5 overlapping tiles" in fake.requests[0].text


@pytest.mark.parametrize("limit", [{"maxRequestImages": 2}, {"maxRequestImageBytes": 250}])
async def test_the_oldest_images_give_way_and_a_question_is_never_thinned(fake, home, stored, limit):
    fake.install(home, model="vision", **limit)
    images = [Image(await stored(size=(width, 1))) for width in range(1, 8)]
    await ask(*(Message.user(image) for image in images))
    assert [image.width for image in opened(fake.requests[0])] == [6, 7]
    assert fake.requests[0].text.count("too many newer images") == 5
    with pytest.raises(LlmError, match="only 2 of the message's 7 images fit"):
        await ask(Message.user(*images))


async def test_a_tools_images_are_thinned_and_do_not_fail_the_request(fake, home, stored):
    fake.install(home, model="vision", maxRequestImages=2)
    images = [Image(await stored(size=(width, 1))) for width in (1, 2, 3)]
    call = Message("assistant", (ToolCall("1", "snap", "{}"),))
    await ask(Message.user("Look"), call, Message("tool", (ToolResult("1", "snap", tuple(images)),)))
    assert [image.width for image in opened(fake.requests[0])] == [2, 3]


async def test_an_image_is_prepared_once_and_a_lost_one_does_not_end_the_conversation(fake, home, picture):
    fake.install(home, model="vision")
    data = picture().read_bytes()
    async with boot("base") as ctx:
        route, attachment = await ctx.default_model.route(), await ctx.attachments.save(data)
        prepared = await ctx.llm.prepare_image(route, data)
        assert await ctx.llm.prepare_image(route, data) is prepared
        assert (await ctx.llm.prepare_image(route, data, (0, 0, 10, 5))).size == (10, 5)
        ctx.attachments.path(attachment.id).unlink()
        await ctx.llm.complete(route, Request([Message.user(Image(attachment))]))
    await ask(Message.user(Image(attachment)))
    cached, lost = fake.requests
    assert prepared.parts[0].base64.encode() in cached.raw
    assert "it can no longer be read" in lost.text


async def test_a_model_is_told_how_an_image_was_scaled_in_the_same_words_each_time(fake, home, stored):
    fake.install(home, model="vision", requestImagePixelBudget=1200)
    question = Message.user(Image(await stored(size=(80, 60))))
    await ask(question)
    await ask(question)
    assert "is 80x60 px, and is scaled to 40x30: multiply coordinates by 2.000" in fake.requests[0].text
    assert fake.requests[0].raw == fake.requests[1].raw
