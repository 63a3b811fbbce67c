"""`pinard grants`."""

import asyncio
import textwrap

import click

from pinard_core.client.identity import carry_out
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json
from pinard_core.client.reading import read
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.grants import views as grant_words
from pinard_core.features.grants.model import Grant
from pinard_core.system.local_user import new_id, speaker


@click.command()
@click.argument("words", nargs=-1, metavar="[ACTION ID [DETAILS]]")
@json_option
@with_vignoble
def grants(vignoble: Vignoble, words: tuple[str, ...], as_json: bool) -> None:
    """List what is always allowed, oldest first, or change one grant.

    \b
    revoke ID             End it.
    set ID SCOPE [TIME]   Give it other terms, as in: set 3fa1 vigne 8h
    """
    if words:
        command = grant_words.parse_change(" ".join(words), new_id(), speaker())
        say(asyncio.run(carry_out(vignoble, command)).text)
        return
    reading = asyncio.run(read(vignoble, Grant))
    if reading.outage:
        remark(reading.outage)
    if as_json:
        hidden = {"format", "key", "common_key", "outcome"}
        say_json([grant.model_dump(mode="json", exclude=hidden) for grant in reading.records])
    else:
        say("\n\n".join(map(_shown, reading.records)) or "Nothing is always allowed.")


def _shown(grant: Grant) -> str:
    # The bar keeps an agent's text from passing as another grant.
    what = textwrap.indent(grant_words.what(grant), "  │ ", lambda _: True)
    return f"{grant_words.line(grant)}\n{what}"
