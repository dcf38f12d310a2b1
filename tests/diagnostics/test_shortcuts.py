"""The quick looks that spare most values the whole rule must never spare a secret."""

import json
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from composer.diagnostics.secrets import shapes
from composer.views.dump import Dump

RUN = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6"
PIECES = [
    *(prefix + RUN for prefix in ("sk-", "sk_live_", "AIza", "ghp_", "hf_", "123456789:AA", f"SG.{RUN}.")),
    *("AKIAABCDEFGH12345678", "ASIAABCDEFGH12345678", "eyJhbGciOiJI.eyJzdWIiOiIx.c2ln", RUN),
    *("-----BEGIN PRIVATE KEY-----", "jdbc:oracle:thin:", "https://", "hook", "${oc.env:TOKEN,", "mysql -p"),
    *("-u ", "--user=", "--token ", "Bearer ", "Basic ", "COOKIE", "Authorization", "x-api-key", "password"),
    *("bob", "bob:", "tcp(", "host/", ": ", *":=@ /?'\"\n}"),
]


def test_a_pattern_matches_no_text_that_lacks_its_sign(monkeypatch):
    chance = random.Random(0)
    texts = ["".join(chance.choices(PIECES, k=chance.randint(1, 6))) for _ in range(20_000)]
    with_signs = [shapes.secret_parts(text) for text in texts]
    monkeypatch.setattr(shapes, "_ANY_SIGN", "")
    monkeypatch.setattr(shapes, "_TOKEN_SIGN", "")
    for table in ("_MARKED", "_NAMED"):
        # A line break is more than a sign: its pattern is meant only for texts of several lines.
        entries = [(sign if sign == "\n" else "", *patterns) for sign, *patterns in getattr(shapes, table)]
        monkeypatch.setattr(shapes, table, entries)
    assert with_signs == [shapes.secret_parts(text) for text in texts]
    assert sum(map(bool, with_signs)) > 2_000


KEYS = st.sampled_from(["url", "password", "name", "value", "key", "type", "apiKeyEnv", "webhook"])
TEXTS = st.sampled_from(
    [
        "plain",
        "--token",
        "-u",
        "bob:word",
        "API_TOKEN",
        RUN,
        f"https://example.com/{RUN}",
        "db://bob:word@host",
    ]
)
VALUES = st.recursive(
    TEXTS | st.integers(1000, 1001),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=3), min_size=1, max_size=3))
def test_a_dump_hides_what_the_whole_rule_hides(patched, configs):
    rows = [{"id": f"r{at}", "name": "values", "config": config} for at, config in enumerate(configs)]
    composition = patched(base=json.dumps(rows)).checked()
    expected = [composition.secrets.shown(row, (), row.node) for row in composition.rows]
    assert json.loads(Dump(composition).json()) == expected
