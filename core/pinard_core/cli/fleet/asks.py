"""`pinard asks` and `pinard decide`."""

import asyncio
import textwrap

import click

from pinard_core.client.identity import carry_out
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json
from pinard_core.client.reading import read
from pinard_core.client.words import TakesText, text_of
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.grants.model import patterns_of
from pinard_core.model.asks import Ask, card_options, lettered
from pinard_core.model.commands import Decide
from pinard_core.model.limits import check_message
from pinard_core.system.local_user import new_id, speaker


@click.command()
@json_option
@with_vignoble
def asks(vignoble: Vignoble, as_json: bool) -> None:
    """List what is waiting for a person, oldest first."""
    reading = asyncio.run(read(vignoble, Ask))
    if reading.outage:
        remark(reading.outage)
    if as_json:
        say_json([ask_entry(ask) for ask in reading.records])
    else:
        say("\n\n".join(map(ask_text, reading.records)) or "Nothing is waiting.")


@click.command(cls=TakesText)
@click.argument("ask")
@click.argument("option")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@with_vignoble
def decide(vignoble: Vignoble, ask: str, option: str, words: tuple[str, ...]) -> None:
    """Answer an ask, as its button would. `pinard asks` lists the options."""
    text = text_of(words)
    check_message(text)
    command = Decide(id=new_id(), speaker=speaker(), ask=ask, option=option, text=text)
    say(asyncio.run(carry_out(vignoble, command)).text)


def ask_entry(ask: Ask) -> dict[str, object]:
    """Programs rely on these keys: add to them, and never change one."""
    return {
        "id": ask.id,
        "kind": ask.kind,
        "session": ask.session,
        "options": [name for name in ask.options if name not in ask.variants],
        "card_options": list(card_options(ask)),
        "covers": [entry.ask for entry in ask.covering],
        "covered_by": ask.covered_by or None,
        "choices": lettered(ask.choices),
        "patterns": patterns_of(ask),
        "title": ask.title,
        "detail": _detail(ask),
        "commit": ask.about.get("commit"),
        "seen_by": ask.seen_by,
        "assignee": ask.handling.assignee or None,
        "snoozed_until": ask.handling.snoozed_until and ask.handling.snoozed_until.isoformat(),
        "created_at": ask.created_at.isoformat(),
    }


def _detail(ask: Ask) -> str:
    return "\n".join(
        part.label + (":\n" if "\n" in part.text else ": ") + part.text if part.label else part.text
        for part in ask.parts
    )


def ask_text(ask: Ask) -> str:
    options = " | ".join(f"{name} TEXT" if option.question else name for name, option in ask.options.items())
    lines = [
        f"{ask.id}  {ask.kind}  {ask.session}",
        textwrap.indent(ask.title, "  "),
        # The bar keeps an agent's text from passing as another ask.
        textwrap.indent(_detail(ask), "  │ ", lambda _: True),
        f"  Seen by {', '.join(ask.seen_by)}" if ask.seen_by else "",
        f"  pinard decide {ask.id} {options}",
        *(f"    {name}: {label}" for name, label in ask.variants.items()),
        _shared(ask),
    ]
    return "\n".join(filter(None, lines))


def _shared(ask: Ask) -> str:
    if not ask.covering:
        return ""
    for_all = " | ".join(name for name in card_options(ask) if name not in ask.options)
    others = ", ".join(entry.ask for entry in ask.covering)
    return f"  Together with {others}: pinard decide {ask.id} {for_all}"
