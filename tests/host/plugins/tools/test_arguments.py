"""Arguments as models write them, for tools with annotations and for tools with a JSON Schema."""

import json

import pytest
from pydantic import BaseModel

from composer import ComposerError, boot
from composer.services.tools import Call
from tests.fake_provider import Say

ORDER = {
    "type": "object",
    "properties": {
        "item-name": {"type": "string"},
        "count": {"type": "integer", "minimum": 1},
        "places": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/place"}}, {"type": "null"}]},
        "note": {"type": ["string", "object"]},
    },
    "required": ["item-name"],
    "additionalProperties": False,
    "$defs": {"place": {"type": "object", "properties": {"at": {"type": "array"}}}},
}


class Place(BaseModel):
    at: list[int]


def typed(tags: list[str], place: Place | None = None, text: str = ""):
    return [tags, place, text]


def order(arguments, call: Call):
    return {"got": arguments, "session": call.session_id}


@pytest.fixture
async def tools(write):
    async with boot(write("rows.yml", "- {name: tools}")) as ctx:
        ctx.tools.register(typed)
        ctx.tools.register(order, schema=ORDER)
        yield ctx.tools


async def test_json_text_is_decoded_only_where_no_text_is_wanted(tools):
    result = await tools.call("typed", {"tags": '["a", "[1]"]', "place": '{"at": "[1, 2]"}', "text": "[3]"})
    assert result.value == [["a", "[1]"], {"at": [1, 2]}, "[3]"]
    twice = json.dumps(json.dumps({"tags": ["a"]}))
    assert (await tools.call("typed", twice)).value == [["a"], None, ""]
    assert "should be a JSON object" in (await tools.call("typed", "[1]")).text


async def test_a_tool_with_a_schema_gets_a_dict_and_the_call(tools):
    given = {"item-name": "7", "count": "2", "places": '[{"at": "[1]"}]', "note": '{"a": 1}', "unused": None}
    result = await tools.call("order", given, Call(session_id="s"))
    got = {"item-name": "7", "count": 2, "places": [{"at": [1]}], "note": '{"a": 1}'}
    assert result.value == {"got": got, "session": "s"}
    cleared = await tools.call("order", {"item-name": "a", "places": None, "count": None})
    assert cleared.value["got"] == {"item-name": "a", "places": None}
    assert tools.offered()[1].spec.parameters == ORDER


async def test_a_deep_tree_of_several_kinds_is_decoded_down_to_its_leaf(tools):
    """If each kind's children were looked at apart, this would take 3 ** 30 steps."""
    kinds = [
        {"type": "object", "title": kind, "properties": {"of": {"$ref": "#"}, "n": {"type": "integer"}}}
        for kind in ("and", "or", "not")
    ]
    tools.register(order, name="filter", schema={"anyOf": kinds})
    given, wanted = {"n": "1"}, {"n": 1}
    for _ in range(30):
        given, wanted = {"of": given}, {"of": wanted}
    assert (await tools.call("filter", given)).value["got"] == wanted


async def test_null_is_a_value_of_a_required_parameter_that_takes_anything(tools):
    tools.register(order, name="store", schema={"properties": {"value": {}}, "required": ["value"]})
    assert (await tools.call("store", {"value": None})).value["got"] == {"value": None}


async def test_arguments_that_break_the_schema_go_back_to_the_model(tools):
    result = await tools.call("order", {"count": 0, "colour": "red"})
    assert result.is_error and "count: 0 is less than the minimum of 1" in result.text
    assert "'item-name' is a required property" in result.text and "'colour'" in result.text


async def test_a_schema_that_cannot_be_followed_is_left_to_the_tool_and_nothing_is_downloaded(tools, fake):
    for name, member in [("far", {"$ref": f"{fake.url}/s.json"}), ("js", {"pattern": r"^\p{L}+$"})]:
        tools.register(order, name=name, schema={"properties": {"a": member}})
        assert (await tools.call(name, {"a": "é"})).value["got"] == {"a": "é"}
    assert fake.log == []
    with pytest.raises(ComposerError, match="describes no object"):
        tools.register(order, name="listed", schema={"type": "array"})


def test_queries_sent_as_json_text_are_searched_one_by_one(cli, fake, other, home):
    fake.install(home)
    fake.script(Say(calls=[("web_search", {"queries": '["tides", "moon"]'})]))
    words = ["--patch", "searxng", "--set", f"web-search-searxng.baseURL={other.url}"]
    assert cli("headless", "Look it up", *words).code == 0
    assert "tides" in str(other.log) and len(other.requests) == 2
