"""Name the mistakes in a command line that would otherwise start an app, or get a misleading answer."""

from __future__ import annotations

import re
from shlex import join, quote

from composer.cli.invocation import Invocation
from composer.cli.parsing import vocabulary
from composer.config.locations import find_home, is_path
from composer.config.profiles import profile_names
from composer.diagnostics import ComposerError, absolute, did_you_mean, listed, nearest

_REVISION = re.compile(r"HEAD.*|main|master|[0-9a-f]{7,40}")


def refuse_slips(invocation: Invocation) -> None:
    if invocation.module == vocabulary.LAUNCH:
        _misspelt_option(invocation)
    if program := invocation.program:
        first = next(iter(invocation.args), None)
        if (
            invocation.command
            and invocation.command in vocabulary.PROFILE_FIRST
            and first in program.profile_names
        ):
            invocation.refuse(f'"{first}" is a profile', f"write --profile {first}")
        return
    if invocation.command in vocabulary.PROFILE_FIRST and invocation.names_profile:
        _two_profiles(invocation)
        _not_a_profile(invocation)
        if invocation.command and invocation.args:
            _word_after_profile(invocation, invocation.args[0])
    if invocation.command == "explain" and len(invocation.args) == 2:
        _two_words_to_explain(invocation, *invocation.args)


def _profiles(invocation: Invocation) -> list[str]:
    selection = invocation.selection
    return profile_names(
        find_home(selection.home), absolute(selection.project) if selection.project else None
    )


def _misspelt_option(invocation: Invocation) -> None:
    """Unknown options are the app's, but nobody means a near miss of a dump to boot."""
    dumps = [name for name in vocabulary.FLAG_COMMANDS if name.startswith("--dump")]
    for word in invocation.args:
        if word == "--":
            break
        name = word.partition("=")[0]
        if name in dumps:
            invocation.refuse(f"{name} takes no value", f"see `{invocation.prog} {name} --help`")
        if name.startswith("--") and (meant := nearest(name, dumps, 0.85)):
            invocation.refuse(f"unknown option {name}; did you mean {meant}?")


def _two_profiles(invocation: Invocation) -> None:
    """`composer web --profile big`. After the option, the same word could be meant for the app."""
    if not invocation.args or not (invocation.command or invocation.words[0] == invocation.args[0]):
        return
    first, named = invocation.args[0], invocation.selection.profile
    if not any(word.partition("=")[0] == "--profile" for word in invocation.words):
        return
    if first == named:
        invocation.args.pop(0)
    elif first in _profiles(invocation):
        command = " ".join(filter(None, ["composer", invocation.command]))
        fix = f"name one: `{command} {named}` or `{command} {first}`; a profile can build on another with `extends`"
        invocation.refuse(f'"{first}" and --profile {named} each name a profile', fix)


def _word_after_profile(invocation: Invocation, word: str) -> None:
    if invocation.command == "diff" and word in _profiles(invocation):
        fix = f"run `composer {join(['diff', word, '--against', invocation.selection.profile])}`"
        invocation.refuse("`diff` takes one profile, and the other after --against", fix)
    if word.endswith((".yml", ".yaml")) and "=" not in word:
        fix = f"to lay it over the profile, write --patch {quote(word)}"
        invocation.refuse(f'one word too many: "{word}"', fix)


def _two_words_to_explain(invocation: Invocation, first: str, second: str) -> None:
    for profile, target in ((first, second), (second, first)):
        if is_path(profile) or profile in _profiles(invocation):
            fix = f"run `{invocation.selection._replace(profile=profile).command('explain', target)}`"
            invocation.refuse("`explain` takes a row, and its profile after --profile", fix)
    if re.fullmatch(r"\w[\w.-]* \w[\w.-]*", f"{first} {second}"):
        fix = f"run `{invocation.selection.command('explain', f'{first}.{second}')}`"
        invocation.refuse("`explain` takes the row and its key as one word", fix)


def _not_a_profile(invocation: Invocation) -> None:
    name = invocation.selection.profile
    key, equals, _ = name.partition("=")
    if equals and "." in key and not is_path(key) and not absolute(name).exists():
        invocation.refuse(f"{key}=... is not a profile", "to set a value, write --set before it")
    if is_path(name) or invocation.selection.dialect == "dsh" or name in (profiles := _profiles(invocation)):
        return
    if name in invocation.commands and invocation.command:
        invocation.refuse(f"{name} and {invocation.command} are two commands", "run one at a time")
    if invocation.command == "diff" and (_REVISION.fullmatch(name) or not nearest(name, profiles)):
        fix = f"for a git revision, write --rev {quote(name)}; the profiles are {listed(profiles) or 'none yet'}"
        raise ComposerError(
            f'there is no profile named "{name}"', fix=fix, code="no-such-profile", subject=name
        )
    if invocation.command:
        return
    commands = list(invocation.commands)
    meant = next(
        (command for command in commands if len(name) > 2 and command.lstrip("-").startswith(name)), None
    )
    if (meant := meant or nearest(name, [*commands, *profiles])) in commands:
        invocation.refuse(f'"{name}" is neither a command nor a profile', did_you_mean(name, meant))
    if not meant and invocation.words[0] == name:
        message = f'there is no profile named "{name}", and no such command'
        fix = f"the profiles are {listed(profiles) or 'none yet'}; `composer --help` lists the commands"
        raise ComposerError(message, fix=fix, code="no-such-profile", subject=name)
