"""Verbs that let a laptop in, and shut it out."""

import asyncio
from datetime import timedelta

import click

from pinard_core.bus import joining, jwt
from pinard_core.bus.codes import Code
from pinard_core.bus.credentials import Keyring
from pinard_core.cli.local import new_id, speaker
from pinard_core.cli.options import with_vignoble
from pinard_core.cli.output import remark, say
from pinard_core.cli.sessions import carry_out
from pinard_core.cli.words import text_of
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.enrolment import INVITATION_MINUTES, LONGEST_INVITATION_MINUTES, Invite, Revoke
from pinard_core.model.record import utc_now

minutes_option = click.option(
    "--minutes",
    type=click.IntRange(1, LONGEST_INVITATION_MINUTES),
    default=INVITATION_MINUTES,
    show_default=True,
    help="How long the code lasts.",
)


def new_code(vignoble: Vignoble, minutes: int) -> tuple[Code, str]:
    """With its public key. It is of no use until the daemon has been told of that."""
    from pinard_core.config import last_good

    key, expires_at = jwt.Key(jwt.new_seed(jwt.USER)), utc_now() + timedelta(minutes=minutes)
    access = Keyring(vignoble).invitation(last_good.load(vignoble).config.listen, key, expires_at)
    return Code(vignoble=vignoble.name, access=access, expires_at=expires_at), key.public


@click.command()
@click.argument("person")
@minutes_option
@with_vignoble
def invite(vignoble: Vignoble, person: str, minutes: int) -> None:
    """Print a one-time code by which PERSON's laptop joins, in that person's role."""
    code, key = new_code(vignoble, minutes)
    command = Invite(id=new_id(), speaker=speaker(), person=person, key=key, expires_at=code.expires_at)
    result = asyncio.run(carry_out(vignoble, command))
    say(code.text())
    remark(f"\n{result.text} {code.terms}\nSend it privately. On the laptop: pinard desktop join CODE")


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="CODE")
def join(words: tuple[str, ...]) -> None:
    """Join a vignoble from this laptop, with the code from `pinard invite`. `-` reads standard input."""
    code = Code.read(text_of(words))
    joined = asyncio.run(joining.join(code, Vignoble.on_laptop(code.vignoble)))
    say(f"Joined {code.vignoble} at {joined.access.where} as {joined.holder.name}.")
    remark("`pinard status` now works here. `pinard desktop install` starts popups at login.")


@click.command()
@click.argument("person")
@with_vignoble
def revoke(vignoble: Vignoble, person: str) -> None:
    """Cut off all of PERSON's laptops, and withdraw their unused codes. Their role in chat stays."""
    say(asyncio.run(carry_out(vignoble, Revoke(id=new_id(), speaker=speaker(), person=person))).text)
