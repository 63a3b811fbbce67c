"""`pinard invite`, and the one-time code by which a laptop or a host joins."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Literal

import click

from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Code
from pinard_core.bus.credentials import Keyring
from pinard_core.client.identity import carry_out
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import Command
from pinard_core.model.record import utc_now
from pinard_core.model.remote.enrolment import INVITATION_MINUTES, LONGEST_INVITATION_MINUTES, Invite
from pinard_core.system.local_user import new_id, speaker

_TO_JOIN = {
    "laptop": "On the laptop: pinard desktop join CODE",
    "host": "On that machine: pinard host join CODE",
}

minutes_option = click.option(
    "--minutes",
    type=click.IntRange(1, LONGEST_INVITATION_MINUTES),
    default=INVITATION_MINUTES,
    show_default=True,
    help="How long the code lasts.",
)


def print_code(
    vignoble: Vignoble, minutes: int, kind: Literal["laptop", "host"], invitation: Callable[..., Command]
) -> None:
    """Print a code, once the `invitation` command has told the daemon of its public key."""
    from pinard_core.config_files import last_good

    key, expires_at = jwt.Key(jwt.new_seed(jwt.USER)), utc_now() + timedelta(minutes=minutes)
    access = Keyring(vignoble).invitation(last_good.load(vignoble).config.listen, key, expires_at)
    code = Code(vignoble=vignoble.name, access=access, expires_at=expires_at, kind=kind)
    command = invitation(id=new_id(), speaker=speaker(), key=key.public, expires_at=expires_at)
    result = asyncio.run(carry_out(vignoble, command))
    say(code.text())
    remark(f"\n{result.text} {code.terms}\nSend it privately. {_TO_JOIN[kind]}")


@click.command()
@click.argument("person")
@minutes_option
@with_vignoble
def invite(vignoble: Vignoble, person: str, minutes: int) -> None:
    """Print a one-time code by which PERSON's laptop joins, in that person's role."""
    print_code(vignoble, minutes, "laptop", partial(Invite, person=person))
