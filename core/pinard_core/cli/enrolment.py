"""Verbs that let a laptop in, and shut it out."""

import click

from pinard_core.model.errors import Refused


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="CODE")
def join(words: tuple[str, ...]) -> None:
    """Join a vignoble from this laptop, with the code that `pinard invite` printed."""
    raise Refused("Joining is not built yet.")
