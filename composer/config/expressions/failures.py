"""Say why OmegaConf could not evaluate an expression."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import GrammarParseError

from composer.config.composition import Composition
from composer.config.expressions.calls import resolver_names
from composer.config.expressions.references import Reference, references
from composer.config.expressions.resolvers import OWN_RESOLVERS
from composer.config.expressions.values import Spot, is_absence
from composer.config.rows import Row
from composer.diagnostics import ComposerError, Speller, counted, did_you_mean, nearest
from composer.documents import Js, join_path

_ESCAPE = r"write \${ for a literal ${"
_DOCUMENTED = (
    "oc.select",
    "oc.decode",
    "oc.create",
    "oc.coerce",
    "oc.dict.keys",
    "oc.dict.values",
    "oc.deprecated",
)


class Failures:
    def __init__(
        self, composition: Composition, rows: Mapping[str, Row], evaluate: Callable[[Spot], Any]
    ) -> None:
        self._composition = composition
        self._rows = rows
        self._evaluate = evaluate
        self._speller = Speller()

    def explain(self, error: BaseException, spot: Spot) -> ComposerError:
        text, place = spot.node.value, spot.node.place
        secrets = self._composition.secrets
        # A password may hold `${` by chance, and a message must not quote what follows it.
        may_quote = not secrets.is_secret(spot.row, ("config", *spot.path)) or (
            text.startswith("${") and text.endswith("}")
        )
        if isinstance(error, GrammarParseError) or not may_quote:
            return ComposerError("this is not a valid ${...} expression", place, _ESCAPE, code="expression")
        if "oc.decode" in resolver_names(text) and _arose_from(error, GrammarParseError):
            fix = "in the text, put quotes around a word that holds a comma, a bracket or a quote"
            # OmegaConf's own message quotes a part of the text, which may be secret.
            return ComposerError(
                "oc.decode cannot read the text that it is given", place, fix, code="expression"
            )
        if isinstance(error, SystemExit):
            reason = "a resolver called sys.exit"
        elif found := self.wrong_name(spot):
            return found
        else:
            reason = secrets.scrub(str(error).partition("\n    full_key")[0])
        return ComposerError(f"the expression failed: {reason}", place, code="expression")

    def wrong_name(self, spot: Spot) -> ComposerError | None:
        """A resolver or a reference that is wrong on any machine. OmegaConf may have stopped before it."""
        if type(spot.node.value) is Js:
            return None
        ours = (*OWN_RESOLVERS, *self._composition.profile.resolvers)
        for name in resolver_names(spot.node.value):
            if "${" not in name and name not in ours and not OmegaConf.has_resolver(name):
                return self._unknown_resolver(name, spot)
        for reference in references(spot.node.value, spot.row, spot.path, self._rows):
            try:
                self._check(reference, spot)
            except ComposerError as error:
                if not is_absence(error):
                    return error
        return None

    def _unknown_resolver(self, name: str, spot: Spot) -> ComposerError:
        known = [*OWN_RESOLVERS, *self._composition.profile.resolvers, *_DOCUMENTED]
        fix: str
        if match := "oc.env" if name == "env" else nearest(name, known, 0.75):
            fix = did_you_mean(name, match)
        elif name == "now":
            fix = 'add `resolvers: {now: "time:strftime"}` to profile.yml'
        elif name == "hydra":
            fix = (
                "there is no Hydra run here; keep such values in a row with `name: values`, and refer to that"
            )
        elif name.isupper():
            fix = f"for the environment write ${{oc.env:{name},default}}; {_ESCAPE}"
        else:
            fix = f'name its function in profile.yml, as in `resolvers: {{{name}: "my.module:{name}"}}`; {_ESCAPE}'
        return ComposerError(
            f'unknown resolver "{name}"', spot.node.place, fix, code="unknown-resolver", subject=name
        )

    def _check(self, reference: Reference, spot: Spot) -> None:
        """Raise if the reference leads nowhere, or to a `???`."""
        place, name = spot.node.place, join_path(reference.keys)
        if reference.row is None or reference.node is None:
            row_id = str(reference.keys[0])
            fix = rf"for a variable write ${{oc.env:{row_id}}}, for a sibling ${{.{row_id}}}, for text \${{"
            fix = self._speller.suggest(row_id, self._composition.by_id, fix)
            raise ComposerError(
                f'no row has the id "{row_id}"', place, fix, code="unknown-reference", subject=name
            )
        value = reference.node.value
        if type(value) not in (dict, list):
            value = self._evaluate(Spot(reference.row, reference.path, reference.node))
        for key in map(str, reference.rest):
            items = {str(index): item for index, item in enumerate(value)} if type(value) is list else value
            if type(items) is not dict or key not in items:
                fix = self._instead(key, value)
                raise ComposerError(f"{name} is not set", place, fix, code="unknown-reference", subject=name)
            value = items[key]

    def _instead(self, key: str, holder: Any) -> str:
        """What to do about a key that a value does not have."""
        if type(holder) is dict:
            return self._speller.suggest(
                key, holder, "give it in a layer; a plugin's defaults are not visible"
            )
        if type(holder) is list:
            return f"pick from the list's {counted(len(holder), 'item')} by a number, counted from 0"
        return f'the value before "{key}" is neither a mapping nor a list, so end the reference there'


def _arose_from(error: BaseException | None, kind: type[Exception]) -> bool:
    return error is not None and (isinstance(error, kind) or _arose_from(error.__context__, kind))
