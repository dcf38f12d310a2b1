import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from composer.diagnostics import Source
from composer.documents import inline_text, parse
from composer.documents.emitter import Emitter
from composer.documents.nodes import Node, Position, lift

PIECES = [*"-:?,[]{}#&*!|>'\"%@\\\t\n\r `=~._+/e01x\x85é😀", "\n", " ", "null", "True", "word", "<<", "..."]


def block(data, comment=None):
    return Emitter().item(lift(data, Node(None, Source(""), Position())), comment) + "\n"


def check_text(text):
    data = {text: text, "items": [text, [text]]}
    for written in (block(data), block(data, lambda node: "  # remark")):
        assert parse(Source(written)).plain() == yaml.safe_load(written) == [data]
    assert parse(Source(inline_text(data))).plain() == data


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_any_text_reads_back_as_it_was(text):
    check_text(text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2023-06-01",
            "2024-01-01T10:00:00Z",
            "2024-1-1 10:00:00",
            "0x_f",
            "0b1_0",
            "1_0.5e+3",
            ".5_0",
            "12:30",
        ),
        *(
            "off",
            "null",
            "True",
            "word ",
            "a, b",
            "magnet:?xt=1",
            "two\nlines",
            "ends\n",
            "ends\n\n",
            " a\nb",
        ),
        pytest.param("k" * 2000, id="long"),
    ],
)
def test_text_stays_text_for_composer_and_for_yaml_1_1(text):
    check_text(text)


def test_numbers_stay_numbers_for_yaml_1_1():
    numbers = [1e-07, 1e22, float("-inf"), 0.5, 3, True, None]
    assert yaml.safe_load(block(numbers)) == [numbers]


def test_secrecy_tags_are_written_again():
    root = parse(Source("{pin: !secret '1', words: [!plain a, b]}"))
    assert Emitter().item(root) == "- pin: !secret '1'\n  words:\n    - !plain a\n    - b"


def test_a_number_key_has_quotes_only_if_it_had_them():
    assert Emitter(number_keys=True).item(parse(Source('{0: a, "1": b}'))) == "- 0: a\n  '1': b"
