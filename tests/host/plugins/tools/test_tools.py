import pytest

from composer import boot

PLUGIN = '''
import asyncio, time
from composer.services.tools import Call, ToolError

inject = ["tools"]

def apply(ctx, config):
    def echo(call: Call | None, text: str, /, times: int = 1, schema: list[str] | None = None) -> dict:
        """Repeat a text."""
        return {"said": text * times, "by": ctx.id, "schema": schema, "session": call.session_id}

    async def dropped():
        raise asyncio.CancelledError

    async def refuse():
        raise ToolError("not today", "try tomorrow")

    ctx.tools.register(echo, shadows=config.get("shadows", False))
    if ctx.id == "mine":
        ctx.tools.register(refuse)
        ctx.tools.register(dropped)
        ctx.tools.register(lambda: next(iter([])), name="exhausted")
        ctx.tools.register(lambda: 1 / 0, name="crash")
        ctx.tools.register(lambda: time.sleep(60), name="hang", timeout=0.05)
'''


@pytest.fixture
def rows(write):
    write("mine.py", PLUGIN)
    return write("rows.yml", "- {name: tools}\n- {name: ./mine.py}\n")


async def test_a_function_describes_its_tool(rows):
    async with boot(rows) as ctx:
        spec = ctx.tools.offered()[0].spec
    assert (spec.name, spec.description, spec.parameters["required"]) == ("echo", "Repeat a text.", ["text"])
    assert list(spec.parameters["properties"]) == ["text", "times", "schema"]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("echo", '{"text": "a", "times": "x"}', "times: Input should be a valid integer"),
        ("echo", '{"text": "a", "time": 1}', 'did you mean "times"'),
        ("echo", '{"text": ', "Invalid JSON"),
        ("ecko", "{}", 'did you mean "echo"'),
        ("refuse", "", "not today (try tomorrow)"),
        ("echo", '{"text": null, "times": null}', "echo: text: Input should be a valid string"),
        ("dropped", "{}", "was cancelled"),
        ("exhausted", "{}", "StopIteration"),
        ("crash", "{}", "crash failed: ZeroDivisionError"),
        ("hang", "{}", "past its limit of 0.05 s"),
    ],
)
async def test_every_failure_is_an_error_result(rows, name, arguments, words):
    async with boot(rows) as ctx:
        result = await ctx.tools.call(name, arguments)
    assert result.is_error and words in result.text


async def test_a_tool_whose_when_fails_is_left_out_alone(rows, caplog):
    async with boot(rows) as ctx:
        ctx.tools.register(lambda: "", name="picky", when=lambda route: route.sees)
        names = [tool.name for tool in ctx.tools.offered()]
    assert "echo" in names and "picky" not in names
    assert "picky is left out: its `when` raised AttributeError" in caplog.text


async def test_a_restriction_that_fails_withholds_only_the_tool_that_it_was_asked_about(rows, caplog):
    async with boot(rows) as ctx:
        ctx.tools.restrict(lambda tool, route: "not here" if tool.name == "echo" and route.sees else None)
        names = [tool.name for tool in ctx.tools.offered()]
        result = await ctx.tools.call("echo", {"text": "a"})
    assert "refuse" in names and "echo" not in names
    assert result.is_error and "`restrict` raised AttributeError" in result.text
    assert result.text in caplog.text


def test_call_reads_values_as_yaml_but_keeps_text_as_typed(cli, rows):
    out = cli("call", "echo", "text=Note: 1.10 ", "times=2", "schema=[a, b]", "--profile", rows).out
    assert out == '{"said": "Note: 1.10 Note: 1.10 ", "by": "mine", "schema": ["a", "b"], "session": null}\n'


def test_of_two_tools_with_one_name_the_later_rows_is_used_and_both_are_named(cli, rows, write):
    words = [
        "call",
        "echo",
        "text=a",
        "--profile",
        rows,
        "--patch",
        write("p.yml", "- insert: [{id: b, name: ./mine.py}]"),
    ]
    code, out, err = cli(*words)
    assert code == 0 and '"by": "b"' in out
    assert err.startswith('p.yml:1:12: warning: rows "mine" and "b" both register the tool "echo"')
    assert "rows.yml:2:3" in err
    _, out, err = cli(*words, "--set", "mine.shadows=true")
    assert '"by": "mine"' in out and err == ""
