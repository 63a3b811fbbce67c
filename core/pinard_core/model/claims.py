"""The one-time code by which `pinard setup` makes someone an admin."""

import itertools
import re
import secrets
from datetime import datetime
from typing import ClassVar

from pinard_core.model.commands import Command
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import check_name, digest
from pinard_core.model.people import Plan, spelt
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory, Role, Speaker

MINUTES = 15
GUESSES_EACH = 5
GUESSES_IN_ALL = 50
# None can be mistaken for another. Twelve make 59 bits, too many to try against the digest in the view.
_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"


class Offer(Stored):
    """A platform's latest code. Its id is the platform's name."""

    table: ClassVar[str] = "offers"
    public: ClassVar[bool] = True

    digest: str
    expires_at: datetime
    # For a new person who gives none.
    name: str
    # By user.
    wrong: dict[str, int] = {}
    # Whoever typed it first. Others may have read it by now, so it is theirs alone.
    holder: str = ""
    # What the new admin was told.
    outcome: str = ""

    @property
    def void(self) -> bool:
        return sum(self.wrong.values()) >= GUESSES_IN_ALL


class MakeOffer(Command):
    verb = "offer"
    role = Role.ADMIN

    platform: str
    digest: str
    name: str

    @property
    def named(self) -> str:
        return self.platform


class Claim(Command):
    verb = "claim"
    for_strangers = True

    code: str
    name: str = ""
    # Empty for a direct message.
    channel: str = ""

    @property
    def named(self) -> str:
        return self.name


def new_code() -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(3))


def code_digest(typed: str) -> str:
    return digest(re.sub(r"[\W_]", "", typed).upper(), 64)


def tried(offer: Offer | None, claim: Claim, now: datetime) -> Offer:
    """The offer after this try: held by the speaker if the code is right, else with one more wrong guess."""
    user, again = claim.speaker.user, "Run `pinard setup` on Pinard's machine for a new one."
    if not offer:
        raise Refused(f"No code is waiting here. {again}")
    if offer.outcome:
        raise Refused("The latest code has been used. Ask an admin to add you.")
    if now >= offer.expires_at:
        raise Refused(f"The latest code has expired: it lasts {MINUTES} minutes. {again}")
    if offer.void or offer.wrong.get(user, 0) >= GUESSES_EACH:
        raise Refused(f"There have been too many wrong codes. {again}")
    if offer.holder not in ("", user):
        raise Refused("Someone else has used the latest code. Ask an admin to add you.")
    if secrets.compare_digest(code_digest(claim.code), offer.digest):
        return offer.but(holder=user)
    return offer.but(wrong=offer.wrong | {user: offer.wrong.get(user, 0) + 1})


def maybe_the_same(directory: Directory, platform: str) -> list[str]:
    """The admins whom a new account on the platform could belong to."""
    people = directory.people.items()
    return [name for name, person in people if person.role is Role.ADMIN and platform not in person.accounts]


def free_name(directory: Directory, wanted: str) -> str:
    names = itertools.chain([wanted], (f"{wanted[:30]}-{n}" for n in itertools.count(2)))
    return next(name for name in names if not spelt(directory, name))


def plan_claim(directory: Directory, offer: Offer, claim: Claim) -> Plan:
    surface, name = claim.speaker.surface, _claimant(directory, offer, claim.speaker, claim.name)
    fields = {"role": Role.ADMIN.value, surface: claim.speaker.user}
    edits: dict[tuple[str, ...], str | dict[str, str]] = {("people", name): fields}
    if name in directory.people:
        edits = {("people", name, key): value for key, value in fields.items()}
    lines = [f"You are {name}, an admin of Pinard."]
    if surface not in directory.channels and claim.channel:
        edits["chat", surface, "channel"] = claim.channel
        lines.append("Sessions that start elsewhere will appear in this channel.")
    elif surface not in directory.channels:
        lines.append(
            f"To see sessions that start elsewhere, run: pinard config set chat.{surface}.channel ID"
        )
    project = next(iter(directory.vignes), "PROJECT")
    lines += [
        f"Start an agent: /pinard spawn {project} YOUR TASK",
        f"Make that project a channel's default: /pinard bind {project}",
        "Add someone: /pinard person add NAME @MENTION operator",
    ]
    return Plan("\n".join(lines), edits)


def _claimant(directory: Directory, offer: Offer, speaker: Speaker, given: str) -> str:
    if (known := directory.identify(speaker)).role:
        return known.name
    if given:
        listed = spelt(directory, given)
        if listed and speaker.surface in directory.people[listed].accounts:
            raise Refused(f"{listed} has another {speaker.surface.title()} account. Give a different name.")
        return listed or check_name("person", given)
    if admins := maybe_the_same(directory, speaker.surface):
        raise UsageError(
            f"The code is right, and is kept for you. Are you {' or '.join(admins[:8])}? Then type it again "
            f"with that name after it: claim CODE {admins[0]}\nIf not, put a new name there."
        )
    return free_name(directory, offer.name)
