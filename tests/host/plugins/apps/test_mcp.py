import asyncio
import io
import json
import os
import sys
from base64 import b64decode

import pytest
from mcp import Client, StdioServerParameters, types
from PIL import Image

NOISY = """
import os
print("on import")
inject = ["tools"]

def apply(ctx):
    print("on start")
    ctx.effect(lambda: print("on stop"))

    def noisy():
        print("in a tool")
        os.write(1, b"past Python")
        return "quiet"

    ctx.tools.register(noisy)
"""


def server(*words):
    return StdioServerParameters(
        command=sys.executable, args=["-m", "composer", "mcp", *words], env=dict(os.environ)
    )


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_lists_calls_and_hears_of_a_reload(fake, home, picture, write, mode):
    fake.install(home, model="vision")
    picture()
    changed = asyncio.Event()

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    async def names():
        return {tool.name for tool in (await client.list_tools()).tools}

    def add_pathify():
        write(home / "profiles/mcp/profile.yml", "bundles: [image-pathify]")

    async with asyncio.timeout(60), Client(server(), mode=mode, message_handler=on_message) as client:
        assert await names() == {"web_search", "web_fetch", "read_image", "model_senses", "show_image"}
        open_world = {
            tool.name: tool.annotations.open_world_hint for tool in (await client.list_tools()).tools
        }
        assert open_world == {name: name != "show_image" for name in await names()}
        read = await client.call_tool("read_image", {"file_path": "photo.png"})
        assert not read.is_error and "pong" in read.content[0].text
        shown = await client.call_tool("show_image", {"file_path": "photo.png"})
        assert [block.type for block in shown.content] == ["text"] and "file://" in shown.content[0].text
        numbered = await client.call_tool("read_image", {"image_index": 1})
        assert numbered.is_error and "only in a conversation" in numbered.content[0].text
        if mode == "legacy":
            add_pathify()
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                add_pathify()
                await anext(aiter(changes))
        assert "analyze_image" in await names()
        if mode == "legacy":
            changed.clear()
            write(home / "profiles/mcp/profile.yml", "bundles: []")
            await changed.wait()
            assert "analyze_image" not in await names()


@pytest.mark.parametrize("ending", ["close", "terminate"])
def test_stdout_carries_only_the_protocol(spawn, write, ending):
    write("noisy.py", NOISY)
    process = spawn("mcp", "--patch", write("p.yml", "- insert: [{name: ./noisy.py}]"))

    def send(method, params, **request):
        print(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **request}),
            file=process.stdin,
            flush=True,
        )
        return request and json.loads(process.stdout.readline())["result"]

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    assert send("initialize", hello, id=1)["capabilities"]["tools"] == {"listChanged": True}
    send("notifications/initialized", {})
    assert send("tools/call", {"name": "noisy"}, id=2)["content"][0]["text"] == "quiet"
    process.stdin.close() if ending == "close" else process.terminate()
    assert process.stdout.read() == ""
    assert ending != "close" or process.wait() == 0
    assert sys.platform == "win32" or "on stop" in process.stderr.read()


def test_a_client_that_stops_reading_first_ends_it_quietly(spawn):
    process = spawn("mcp")
    process.stdout.close()
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=process.stdin, flush=True)
    process.stdin.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


CAMERA = """
from composer.services.messages import Image
from composer.services.tools import Output

inject = ["tools", "fs", "attachments"]

def apply(ctx):
    async def snap():
        return Output((Image(await ctx.attachments.save(await ctx.fs.read("wide.png"))),))

    ctx.tools.register(snap)
"""


async def test_a_tools_image_reaches_the_client_scaled_and_with_a_note(write):
    Image.new("RGB", (3000, 2000), "red").save("wide.png")
    write("camera.py", CAMERA)
    patch = write("p.yml", "- insert: [{name: ./camera.py}]")
    async with asyncio.timeout(60), Client(server("--patch", str(patch))) as client:
        note, image = (await client.call_tool("snap")).content
    sent = Image.open(io.BytesIO(b64decode(image.data)))
    assert sent.width < 3000 and sent.getpixel((0, 0)) == (255, 0, 0)
    assert f"scaled to {sent.width}x{sent.height}" in note.text


MANY = """
inject = ["tools"]
looks = []

def apply(ctx):
    async def add_tools():
        for number in range(50):
            ctx.tools.register(lambda: "", name=f"new{number}")

    def is_offered(route):
        looks.append(route)
        return True

    ctx.tools.register(add_tools)
    ctx.tools.register(lambda: len(looks), name="count_looks", when=is_offered)
"""


async def test_many_new_tools_are_announced_after_one_look_at_the_list(write):
    write("many.py", MANY)
    patch = write("p.yml", "- insert: [{name: ./many.py}]")
    async with (
        asyncio.timeout(60),
        Client(server("--patch", str(patch))) as client,
        client.listen(tools_list_changed=True) as changes,
    ):
        await client.call_tool("add_tools")
        await anext(aiter(changes))
        assert "new49" in {tool.name for tool in (await client.list_tools()).tools}
        assert int((await client.call_tool("count_looks")).content[0].text) < 10


SLOW = """
import asyncio, os
from composer.host.plugins.apps import mcp
mcp.PROGRESS_SECONDS = 0.05
inject = ["tools"]

def apply(ctx):
    async def slow():
        while not os.path.exists("heard"):
            await asyncio.sleep(0.01)
        return "at last"

    ctx.tools.register(slow)
"""


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_our_tools_are_read_only_and_a_slow_one_reports_progress(write, mode):
    write("slow.py", SLOW)
    patch = write("p.yml", "- insert: [{name: ./slow.py}, {name: image-pathify}, {name: plugin-manager}]")
    steps = []

    async def on_progress(progress, total, message):
        steps.append(progress)
        if len(steps) == 2:
            write("heard", "")

    async with asyncio.timeout(60), Client(server("--patch", str(patch)), mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {
            "slow",
            "plugin_manager",
        }
        assert (await client.call_tool("slow", progress_callback=on_progress)).content[0].text == "at last"
    assert steps[0] < steps[1]
