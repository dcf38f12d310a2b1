"""Find the secret part of a text by its shape: a token, a URL's password, `password=x`, a private key.

Each pattern has a sign: a short pattern without which it cannot match. Signs start with a rare character, so one quick
search for them all clears most texts, and most dumps never compile the patterns themselves.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from composer.diagnostics.secrets.names import is_secret

HIDDEN = "???"
Stretch = tuple[int, int]
"""The offsets at which a part of a text starts and ends."""

_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|xai-|gsk_|AIza|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|pypi-"
)
_TOKEN = (
    rf"(?<![\w/-])(?:{_PREFIXES})(?=[\w-]{{0,200}}[\dA-Z])[\w-]{{20,}}"
    r"|\b(?:hf|npm)_[A-Za-z0-9]{30,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bSG\.[\w-]{20,}\.[\w-]{20,}"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"  # a JSON Web Token
    r"|(?<!\d)\d{6,12}:AA[\w-]{30,}"  # a Telegram bot's
)
_TOKEN_SIGN = r"-[\w-]{20}|_[\w-]{20}|AIza|AKIA|ASIA|SG\.|J[\w-]{8}|:AA"
_SHORTEST_TOKEN = 20
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_REFERENCE = r"\$\{(?:oc\.env:[\w.-]+(?:, ?(?:null|''|\"\")?)?|(?:file|home):[^{}]*|[\w.\[\]-]+)\}"
_QUOTED = r"""'(?:\\.|''|[^'\\])*+'|"(?:\\.|""|[^"\\])*+\""""
_WORD = rf"""(?:{_QUOTED}|(?:\$\{{[^{{}}]*\}}|[^\s"'])++)"""
_SETTING = rf"\{{(?:\}}\}}|[^{{}}])*+\}}|{_QUOTED}|[^;\n]{{1,500}}+(?=;)|{_WORD}"
"""A value in a connection string: in ODBC's braces, in quotes, up to a semicolon, or up to a space."""
_VALUE_START = r"""(?<![^\s"'=\[(,])"""
"""A value is met by itself, and also within a quoted line or a message."""
_MARKED = (
    ("-----BEGIN ", r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----\s*(.+?)(?=\s?-----END|\Z)"),
    ("@", rf"{_VALUE_START}[\w.-]*+:(\S{{1,200}})@(?:tcp|unix)\("),  # MySQL's, in Go's form
    # A URL without its scheme, but not a container image with its digest.
    ("@", rf"{_VALUE_START}[\w.-]++:([^\s/]{{1,200}})@(?!sha\d+:)(?:/\w|[\w.-]++(?::\d|/))"),
    ("@", r"jdbc:oracle:\w+:[^\s/@]+/(\S+)@"),
    (
        r":(?<=[nNeE\"']:)",
        r"(?i)\b(?:authorization|cookie)[\"']?: *+[\"']?+(?:(?:bearer|basic|token|digest) +)?+(?!should )([^\n\"']+)",
    ),
    ("Bearer |Basic ", r"(?:^|[\"']|: )(?:Bearer|Basic(?= [\w+/]*[\d=])) ([^\s\"',}]++)(?=[\"',}]|$| +#)"),
    ("Bearer ", r"\bBearer ((?=\S{0,200}\d)[\w.~+/=-]{8,})"),
    ("-u(?:ser)?[ =]", rf"(?<!\S)(?:-u|--user|--proxy-user)[ =][\"']?[^\s:]+:(?!\d+\b)({_WORD})"),
    ("-p(?<= -p)", rf"\b(?:mysql|mysqldump|mariadb)\b[^\n]{{0,300}}? -p({_WORD})"),
)
"""Where the text around a secret gives it away. Each pattern, whose group is the secret, follows its sign."""
_NAMED = (
    ("=", r"(?<![\w.-])([\w.-]++) ?= ?", _SETTING),
    ("--", r"(?<![^\s\"'])--([\w-]++) ++(?!-)", _WORD),
    ("\":|':", r"[\"']([\w-]++)[\"']: ?", _QUOTED),
    (r"-\w++:", r"(?<![^\"'\n])(\w++(?:-\w++)++): *+", r"[^\s\"']++(?![^\"'\n])"),  # a header
    # YAML within a text. One line by itself, such as `token: expired`, is more often a message.
    ("\n", r"(?m)^[ \t-]*+([a-z][\w-]*+|[A-Z_]++): ++", rf"(?m)(?:{_QUOTED}|[^\s\"']++)(?= *$)"),
    (r"\$\{oc\.env:\w++,", r"\$\{oc\.env:(\w++), ?", r"[^{}]++(?=\})"),  # a variable's default
)
"""Where a text holds a name and then its value, which is secret if the name is: a sign and their patterns."""
_ANY_SIGN = "|".join([_TOKEN_SIGN, *(sign for sign, *_ in (*_MARKED, *_NAMED))])
_SECRET_PARAMETERS = r"(?i)(?:.*[-_])?(?:sig|signature|code|appid|jwt|ticket)"
_EXAMPLES = ("value", "VALUE", "...", "null", "true", "false")


def hide_in_text(text: str) -> str:
    """The text without the parts that have the shape of a secret."""
    return covered(text, secret_parts(text))[0] if may_hold_secret(text) else text


def may_hold_secret(text: str) -> bool:
    """A quick look that clears most values."""
    return (
        len(text) >= _SHORTEST_TOKEN
        or ":" in text
        or "=" in text
        or " -" in text
        or text.startswith(("-", "Bearer", "Basic"))
    )


def looks_like_a_key(text: str) -> bool:
    """People paste the key where its name belongs, as in `apiKeyEnv`."""
    if len(text) < _SHORTEST_TOKEN:
        return False
    return bool(re.fullmatch(_TOKEN, text)) or (len(text) >= 32 and _is_random(text))


def reveals_nothing(text: str) -> bool:
    """Whether a text only says that a secret is absent, or where it is kept."""
    reference = rf"(?:Bearer |Basic |Token )?(?:{_REFERENCE})|process\.env\.\w+"
    return text in ("", HIDDEN) or bool(re.fullmatch(reference, text))


def names_a_webhook(name: str) -> bool:
    return "hook" in name.lower()


def secret_parts(text: str, name: str = "") -> list[Stretch]:
    """`name` is the key that holds the text."""
    parts: list[Stretch] = []
    if "://" in text and ("@" in text or "=" in text or names_a_webhook(name + text)):
        for url in re.finditer(r"(?<=\w://)[^\s\"'<>]+", text):
            parts += ((url.start() + start, url.start() + end) for start, end in _url_parts(url[0], name))
    if not re.search(_ANY_SIGN, text):
        return parts
    if re.search(_TOKEN_SIGN, text):
        parts += (found.span() for found in re.finditer(_TOKEN, text))
    for sign, pattern in _MARKED:
        if re.search(sign, text):
            parts += (found.span(1) for found in re.finditer(pattern, text))
    for sign, name_pattern, value_pattern in _NAMED:
        if re.search(sign, text):
            parts += _named_values(text, name_pattern, value_pattern)
    return parts


def covered(text: str, parts: Iterable[Stretch], column: int = 0) -> tuple[str, int]:
    """The text with `HIDDEN` for each of the parts, which may overlap, and where `column` has moved to."""
    pieces: list[str] = []
    done, moved = 0, column
    for start, end in sorted(parts):
        if end <= max(start, done) or reveals_nothing(text[start:end].strip("\"' ")):
            continue
        cover = HIDDEN if start >= done else ""
        start = max(start, done)
        pieces += [text[done:start], cover]
        if column > start:
            moved -= (end - start - len(cover)) if column >= end else column - start
        done = end
    return "".join(pieces) + text[done:], moved


def _named_values(text: str, name_pattern: str, value_pattern: str) -> Iterator[Stretch]:
    has_url, done = "://" in text, 0
    for name in re.finditer(name_pattern, text):
        # A query was judged with its URL, where `&` ends a value.
        is_in_query = has_url and text[name.start() - 1 : name.start()] in ("?", "&", "#")
        if name.start() >= done and not is_in_query and is_secret(name[1]):
            value = re.compile(value_pattern).match(text, name.end())
            if value and value[0] not in _EXAMPLES:
                done = value.end()
                yield _unquoted(text, *value.span())


def _url_parts(url: str, name: str) -> Iterator[Stretch]:
    """The secrets in what follows a URL's `://`."""
    # A password may hold `/` or `#`, so after `name:` all up to the last `@` goes, unless that is a port.
    login = re.match(r"((?:\$\{[^{}]*\}|[^/?#:@\[])*+):(?!\d{1,5}[/?#;])(.*)@|([^/?#;]+)@", url)
    if login and login[2]:
        yield login.span(2)
    # With no password, the user is a token, unless it reads as a person's or a service's name.
    user = 1 if login and login[3] is None else 3
    if login and (_is_random(login[user]) or not (login[2] or re.fullmatch(r"[a-z_.-]{1,15}", login[user]))):
        yield login.span(user)
    for pair in re.finditer(r"[?&#]([^=&#?]*+)=([^&#]+)", url):
        if is_secret(pair[1]) or re.fullmatch(_SECRET_PARAMETERS, pair[1]) or _is_random(pair[2]):
            yield pair.span(2)
    address = re.compile(r"[^?#]*").match(url, login.end() if login else 0)
    # Whoever knows a webhook's path can post to it.
    if address and names_a_webhook(name + address[0]):
        path = re.compile(r"/(?!v\d+(?:/|$)|[a-z_.-]{0,19}(?:/|$))(.+)").search(url, *address.span())
        if path:
            yield path.span(1)


def _is_random(text: str) -> bool:
    """Whether a text is a long run of letters and digits, and no words."""
    runs = re.findall(r"[A-Za-z0-9]{16,}", text)
    return any(len(re.findall(r"\d+|[a-z][A-Z]", run)) >= 4 for run in runs) or bool(
        re.fullmatch(_UUID, text)
    )


def _unquoted(text: str, start: int, end: int) -> Stretch:
    is_quoted = end - start > 1 and text[start] + text[end - 1] in ("''", '""', "{}")
    return (start + 1, end - 1) if is_quoted else (start, end)
