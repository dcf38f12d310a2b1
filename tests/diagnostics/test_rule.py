"""What counts as a secret, by name and by shape, in data and in quoted lines."""

import json
from functools import partial
from urllib.parse import quote, quote_plus

import pytest

from composer.diagnostics import Secrets, Source, hide_in_text, is_secret, looks_like_a_key
from composer.diagnostics.secrets.lines import Quoter
from composer.documents import parse

SECRET_NAMES = """
    key apiKey api_key X-Api-Key APIKEY apiKeys apiKey2 API_KEY_OPENAI openaikey privateKey token tokens accessTokens
    GITHUB_TOKEN TOKEN_PROD password Password passwd pwd pass dbPass DB_PASS dbpass PGPASSWORD passphrase secret
    clientSecret SECRET_KEY_BASE credentials auth basicAuth Authorization cookie headers extraHeaders
    pw db_pw bindpw passcode psk pepper bearer GITHUB_PAT tokenString keyMaterial
"""
ORDINARY_NAMES = """
    monkey sortKey primaryKey publicKey hotkey keyColumn keyboard maxToken maxTokens padToken tokenBudget tokenizer
    csvHeaders bypass compass passThrough author authMode apiKeyEnv passwordFile secretName tokenUrl
    AWS_ACCESS_KEY_ID passwordMinLength passwordRequired credentialsSource questionKey loss_key image_token file_pat
"""
GITHUB = "ghp_" + "a1B2" * 9
UUID = "123e4567-e89b-42d3-a456-426614174000"


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secret_name(name):
    assert is_secret(name)


@pytest.mark.parametrize("name", ORDINARY_NAMES.split())
def test_an_ordinary_name(name):
    assert not is_secret(name)


@pytest.mark.parametrize(
    "shown",
    [
        "postgres://bob:???@db/shop?sslmode=require",
        "postgres://db/shop?user=bob&password=???&sslmode=require",
        "redis://:???@cache:6379/0",
        "host=db user=bob password=??? sslmode=require",
        "host=db password='???' sslmode=require",
        "Server=db;User Id=bob;Password=???;Encrypt=true",
        "Driver={ODBC};Uid=bob;Pwd={???};Encrypt=yes",
        "AccountName=shop;AccountKey=???;EndpointSuffix=example.net",
        "jdbc:sqlserver://db:1433;user=bob;password=???;encrypt=true",
        "jdbc:mysql://db/shop?user=bob&password=???",
        "jdbc:oracle:thin:bob/???@db:1521/shop",
        "bob:???@tcp(db:3306)/shop?parseTime=true",
        "bob:???@/shop",
        "mysql -h db -u bob -p??? shop",
        "curl -u bob:??? -H 'X-Api-Key: ???' https://example.com",
        "serve --token ??? --port 80",
        "--password=???",
        "API_TOKEN=???",
        "Authorization: Bearer ???",
        '{"user": "bob", "password": "???"}',
        "${oc.env:DB_PASS,???}",
        "db:\n  user: bob\n  password: ???\n  token: '???'\n  auth: true\n",
        "https://???@github.com/me/repo",
        "https://files.example.com/a.png?X-Amz-Signature=???&size=2",
        "https://hooks.slack.com/services/???",
        "https://discord.com/api/webhooks/???",
        "-----BEGIN RSA PRIVATE KEY-----\n???\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_only_the_secret_part_of_a_text_is_hidden(shown):
    assert hide_in_text(shown.replace("???", "T0p/s3cret" if "services" in shown else "T0ps3cret")) == shown
    if "\n" not in shown:
        line = "note: " + shown.replace("???", "T0ps3cret")
        assert "T0ps3cret" not in Quoter([line]).quote(0)[0] + hide_in_text(f"OSError: cannot use {line}")


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@example.com/repo",
        "https://example.com/webhooks/github",
        "http://127.0.0.1:8080/@scope/name",
        "postgres://bob:${oc.env:DB_PASS}@db/shop",
        "mailto:bob@example.com",
        "postgres:16@sha256:4aea0125",
        "docker run -u 1000:1000 image",
        "expected ROW.key=value",
        "mine.apiKey: should be a valid integer",
        "The password is never shown: ask the user for it.",
        "Basic arithmetic",
        "  raise InvalidToken(reason)\nInvalidToken: expired\n",
        "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
        UUID,
    ],
)
def test_an_ordinary_text_stays(text):
    assert hide_in_text(text) == text


def test_a_pasted_key_is_told_from_the_name_of_a_variable():
    assert all(map(looks_like_a_key, [GITHUB, UUID, "9f86d081884c7d659a2feaa0c55ad015"]))
    assert not any(map(looks_like_a_key, ["MY_KEY", "AZURE_OPENAI_GPT4O_2024_EASTUS2_API_KEY"]))


LEAKS = [
    "env: [A=1, API_TOKEN=hush]",
    "env:\n  - API_TOKEN=hush",
    "env: [{name: API_TOKEN, value: hush}]",
    "env:\n  - name: API_TOKEN\n    value: hush",
    "env:\n  - value: hush\n    name: API_TOKEN",
    "args: [--token, hush]",
    "args: ['--api-key', 'hush']",
    "args:\n  - --token\n  - hush",
    "args: [-u, 'bob:hush']",
    'args: [-H, "Authorization: Bearer hush"]',
    "auth: [bob, hush]",
    "tokens:\n- hush",
    "credentials:\n  nested:\n    # note\n    deep: hush",
    "passwords: [\n  a,\n  hush]",
    "dsn: host=db password=hush",
    "dsn: bob:hush@tcp(db:3306)/shop",
    "config: {dsn: 'bob:hush@db/shop', size: 1}",
    "dsns: [bob:hush@db:3306]",
    "note: Bearer hush # ours",
    "config: {note: Basic hush1, size: 1}",
    f"note: {GITHUB}hush",
    "pem: |\n  -----BEGIN PRIVATE KEY-----\n  MIIE\n  hush",
    "webhookUrl: https://chat.example.com/in/hush1",
    "apiKeyEnv: hush4567e89b42d3a456426614174000a",
]


@pytest.mark.parametrize("text", LEAKS)
def test_data_and_quoted_lines_hide_the_same_secrets(text):
    shown = repr(Secrets().hide(parse(Source(text)).plain()))
    lines = text.split("\n")
    quoted = "\n".join(Quoter(lines).quote(index)[0] for index in range(len(lines)))
    assert "hush" not in shown + quoted
    assert "???" in shown and "???" in quoted


@pytest.mark.parametrize(
    "text",
    [
        "env: [{name: LOG_LEVEL, value: debug}, {key: REGION, value: eu}]",
        "args: [--port, 80, --no-auth, serve]",
        "auth:\n  type: basic\n  passwordFile: /run/secrets/db",
        "password: ${file:/run/secrets/db}",
        "credentials: !service vault",
        "sortKey: name",
        "useToken: true",
        "password:",
    ],
)
def test_data_and_quoted_lines_show_what_is_no_secret(text):
    data, lines = parse(Source(text)).plain(), text.split("\n")
    assert Secrets().hide(data) == data
    assert [Quoter(lines).quote(index)[0] for index in range(len(lines))] == lines


def test_a_short_known_word_is_not_found_within_others():
    assert Secrets(["name"]).scrub("name, username and hostname") == "???, username and hostname"


@pytest.mark.parametrize("piece", ["a=", "a={", "a:", "a://a:", "--a ", "${oc.env:a,", "a["])
def test_a_long_text_is_searched_once_and_not_from_each_of_its_characters(piece):
    assert hide_in_text(piece * 100_000 + " token=hush").endswith(" token=???")


@pytest.mark.parametrize(
    "spell", [str.strip, repr, json.dumps, quote, quote_plus, partial(quote, safe=""), str.encode]
)
def test_a_known_secret_is_found_as_a_message_spells_it(spell):
    secret = 'hush "pä/ss"\n'
    assert Secrets([secret]).scrub(f"got {spell(secret)}.") in (
        "got ???.",
        "got '???'.",
        'got "???".',
        "got b'???'.",
    )
