"""The steps of `setup` in their order: choose and save, try, and offer what is missing."""

from __future__ import annotations

import sys
from argparse import Namespace

from composer import Context
from composer.cli.booting import run_booted
from composer.cli.invocation import Invocation
from composer.host.commands.setup import choosing, trying
from composer.host.extras import offers
from composer.host.keys.names import check_key_name


def run_steps(invocation: Invocation, args: Namespace) -> int:
    if args.api_key_env:
        check_key_name(args.api_key_env)
    if args.test_all:
        return run_booted(invocation, trying.try_every_provider)
    if args.ddgs:
        _turn_on_ddgs(invocation)
        return 0
    asks = sys.stdin.isatty() and not args.yes
    if not args.test and (code := _choose(invocation, args, asks)):
        return code
    return 0 if args.no_test else _test(invocation, asks)


def _choose(invocation: Invocation, args: Namespace, asks: bool) -> int:
    """The questions are asked while nothing is running, so that Ctrl-C ends them at once."""
    choices: list[choosing.Choice] = []

    async def look(ctx: Context) -> int:
        choices.extend(await choosing.find_choices(ctx.llm, args))
        return 0

    if code := run_booted(invocation, look):
        return code
    choice = choosing.choose_provider(invocation, choices, args, asks)

    async def ask_for_models(ctx: Context) -> int:
        nonlocal choice
        choice = await choosing.with_its_models(ctx.llm, choice)
        return 0

    # Without a name the default would be whichever model the provider lists first that day.
    lacks_a_model = not (args.model or choice.models or choice.fault)
    if lacks_a_model and not args.no_test and (code := run_booted(invocation, ask_for_models)):
        return code
    choosing.choose_model_and_save(invocation, choice, args, asks)
    return 0


def _test(invocation: Invocation, asks: bool) -> int:
    offered: list[offers.Offer] = []

    async def try_default(ctx: Context) -> int:
        chats = await trying.report("chat", trying.chat(ctx))
        lacking: list[offers.Ability] = []
        if not await trying.report("vision", trying.vision(ctx)):
            lacking.append("vision")
        if not await trying.report("search", trying.search(ctx)) and await offers.could_use_ddgs(ctx):
            lacking.append("search")
        offered.extend(filter(None, map(offers.offer_for, lacking)))
        return 0 if chats else 1

    code = run_booted(invocation, try_default)
    if code > 1:  # It was interrupted.
        return code
    for offer in offered:
        _present(invocation, offer, asks)
    if extras := offers.missing_extras():
        print("\nThese extras are not installed:")
        for extra in extras:
            print(f"  {extra.name}, for {extra.purpose}: {extra.install_command}")
    return code


def _present(invocation: Invocation, offer: offers.Offer, asks: bool) -> None:
    print(f"\n{offer.title}. {offer.explanation}")
    if offer.id == "ddgs" and asks and _agrees("Turn it on?"):
        _turn_on_ddgs(invocation)
        return
    if offer.install_command:
        print(f"  to install it: {offer.install_command}")
    if offer.id == "ddgs":
        print(f"  to turn it on: {invocation.selection.command('setup', '--ddgs')}")


def _turn_on_ddgs(invocation: Invocation) -> None:
    offers.accept(invocation.selection, "ddgs")
    print("queries now go to public engines when no other provider answers")
    if (offer := offers.offer_for("search")) and offer.install_command:
        print(f"  first install it: {offer.install_command}")


def _agrees(question: str) -> bool:
    try:
        return input(f"{question} [y/N]: ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
