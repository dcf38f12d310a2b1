import pytest

from composer.diagnostics import nearest


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("wbe", "web"),
        ("prot", "port"),
        ("opnai", "openai"),
        ("open-ai", "openai"),
        ("conf", "config"),
        ("timeout", "timeoutMs"),
        ("timeoutms", "timeoutMs"),
        ("maxTokns", "max_tokens"),
        ("pathify", "image-pathify"),
        ("baseulr", "baseURL"),
        ("model/lrage", "model/large"),
        ("worker3", "worker2"),
        ("размр", "размер"),
    ],
)
def test_a_slip_is_corrected(typed, meant):
    assert nearest(typed, ["other", meant]) == meant


@pytest.mark.parametrize(
    ("typed", "other"),
    [
        ("nope", "openai"),
        ("dbHost", "dbPort"),
        ("max_retries", "max_tokens"),
        ("web-search-bing", "web-search-ddgs"),
        ("enabled", "disabled"),
        ("model/small", "model/large"),
    ],
)
def test_another_name_is_not_taken_for_a_slip(typed, other):
    assert nearest(typed, [other]) is None


def test_an_overlay_that_is_like_none_gets_the_list(cli):
    assert "name a file, or one of: " in cli("--dump-config", "--patch", "nope").err
