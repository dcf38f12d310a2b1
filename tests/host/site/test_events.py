from composer.host.site import events


async def test_the_stream_of_a_tab_that_falls_far_behind_ends_and_the_others_go_on(monkeypatch):
    monkeypatch.setattr(events, "MAX_BACKLOG_BYTES", 1000)
    site = events.Events()
    asleep, awake = site.stream(), site.stream()
    assert "connected" in await anext(asleep) and "connected" in await anext(awake)
    for number in range(100):
        site.publish("tick", number)
        assert f": {number}}}" in await anext(awake)
    assert '"data": 99' not in await anext(asleep, "")
    assert await anext(asleep, None) is None
    await awake.aclose()
