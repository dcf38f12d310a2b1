"""Turn libyaml's complaints into the mistake that the user made."""

from __future__ import annotations

import re

import yaml

from composer.diagnostics import Diagnostic, Place, Source
from composer.documents.events import StandInClash
from composer.documents.reader import TOO_DEEP
from composer.documents.tags import QUOTE_JS

_LOOKALIKE = r"^[ -]*(?:[\w.-]+:?)??([\xa0\u3000：])"
_UNPRINTABLE = r"[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]"


def explain_syntax(error: Exception, source: Source, text: str) -> Diagnostic:
    if isinstance(error, StandInClash):
        message = "composer cannot read the noncharacters U+FDD0 to U+FDD7 in this file"
        return Diagnostic(message, _place_at(source, text, error.offset), "delete it, or use ${file:PATH}")
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        found = re.search(_UNPRINTABLE, text)
        offset = found.start() if found else 0
        place = _place_at(source, text, offset)
        return Diagnostic(f"YAML does not allow the character U+{ord(text[offset]):04X}", place, "delete it")

    problem, context = error.problem or "", error.context or ""
    mark = error.problem_mark
    unclosed = "flow" in context or "quoted scalar" in context
    if error.context_mark and ("simple key" in context or (unclosed and mark.line > error.context_mark.line)):
        mark = error.context_mark
    lines = source.lines
    index, column = mark.line, mark.column
    if index > (last := max((at for at, line in enumerate(lines) if line.strip()), default=0)):
        index, column = last, len(lines[last])
    for at in (index, max(0, index - 1)):  # YAML notices some of these only on the next line.
        if odd := re.search(_LOOKALIKE, lines[at]):
            message = f"U+{ord(odd[1]):04X} is not YAML's plain space or colon"
            return Diagnostic(message, Place(source, at + 1, odd.start(1) + 1), "type it again in ASCII")
    message, fix = _diagnose(problem, context, lines[index], column, lines[:index])
    return Diagnostic(message, Place(source, index + 1, column + 1), fix)


def _place_at(source: Source, text: str, offset: int) -> Place:
    return Place(source, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def _diagnose(problem: str, context: str, line: str, column: int, above: list[str]) -> tuple[str, str]:
    code = [text.strip() for text in above if text.strip() and not text.lstrip().startswith(("#", "---"))]
    indent = line[: len(line) - len(line.lstrip())]
    if "nesting depth" in problem:  # libyaml reads ahead, and has a limit of its own.
        return TOO_DEEP, "flatten it"
    char = line[column : column + 1]
    if "\t" in indent:
        return "a tab indents this line", "indent with spaces"
    if line.startswith("```"):
        return "this is a Markdown code fence", "delete the lines of backticks"
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "the file holds a merge conflict", "resolve it and delete the markers"
    if code and code[0].partition("#")[0].strip() in ("[]", "{}"):
        return f"entries cannot follow the empty `{code[0][:2]}`", f"delete the `{code[0][:2]}` above"
    if "!!js" in line:
        return "YAML misreads this unquoted !!js expression", QUOTE_JS
    if char and char in "@`%" and "cannot start any token" in problem:
        return f"text that starts with `{char}` needs quotes", "quote it, as in '@scope/name'"
    if "escape" in problem or "hexdecimal" in problem:
        return "a backslash in double quotes starts an escape", r"use single quotes, as in 'C:\Users\me'"
    if "quoted scalar" in context:
        return "this quote is never closed", "add the closing quote"
    if "unexpected ':'" in problem:
        return "a colon inside `{ }` or `[ ]` needs a space after it", "add the space, or quote the text"
    if "flow" in context and line[:column].endswith("$"):
        return "`${` needs quotes inside `{ }` and `[ ]`", "quote the value, as in '${oc.env:NAME}'"
    if "flow" in context:
        closer = "}" if "mapping" in context else "]"
        return f"expected `,` or `{closer}`", "close the bracket, or quote text that holds any of `,[]{}`"
    if "simple key" in context:
        return "expected `key: value`", "add a colon, and a space after it"
    if "mapping values are not allowed" in problem:
        fix = "line the key up with its siblings, check the colon on the line above, or quote text with `: `"
        return "a key cannot start here", fix
    if "block" in context:
        return "this does not line up with the lines above", "check the indentation, the `- ` and the quotes"
    return f"invalid YAML: {problem}", "quote the value if it is text"
