"""`join`, for the verbs by which another machine joins a vignoble."""

import asyncio

import click

from pinard_core.bus import joining
from pinard_core.bus.auth.access import Code
from pinard_core.client.options import text_of
from pinard_core.client.output import remark, say
from pinard_core.config.vignoble import Vignoble


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="CODE")
def join(words: tuple[str, ...]) -> None:
    """Join a vignoble from this laptop, with the code from `pinard invite`. `-` reads standard input."""
    code = Code.read(text_of(words))
    joined = asyncio.run(joining.join(code, Vignoble.on_laptop(code.vignoble)))
    say(f"Joined {code.vignoble} at {joined.access.where} as {joined.holder.name}.")
    remark("`pinard status` now works here. `pinard desktop install` starts popups at login.")
