from composer.host.images.cache import Cache


async def test_what_was_used_longest_ago_makes_room():
    cache, made = Cache(capacity=6, weight=len), []

    async def get(word):
        async def make():
            made.append(word)
            return word

        return await cache.get(word, make)

    for word in ("one", "two", "one", "six", "one", "two"):
        assert await get(word) == word
    assert made == ["one", "two", "six", "two"]
