"""Letting another machine onto the bus: an invitation, used once, and what its holder is then granted."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from pinard_core.model.commands import Command
from pinard_core.model.errors import Refused
from pinard_core.model.names import digest
from pinard_core.model.record import Record, Stored
from pinard_core.model.roles import Actor, Directory, Speaker

INVITATION_MINUTES = 60
LONGEST_INVITATION_MINUTES = 7 * 24 * 60
# The kind of principal that can only present its invitation.
INVITED = "invited"

NEW_CODE = "Ask an admin for a new code, from `pinard invite` or `pinard host invite`."
EXPIRED = f"That code has expired. {NEW_CODE}"
SHUT_OUT = f"This laptop's access was revoked. {NEW_CODE}"

PublicKey = Annotated[str, Field(pattern="^U[A-Z2-7]{55}$")]


def principal_of(kind: str, key: str) -> str:
    """A key's name on the bus. Each key has its own, so a new invitation revives no revoked credential."""
    return f"{kind}-{digest(key, 16)}"


class Holder(Record):
    """Whom a machine acts for. Its kind decides what is granted."""

    kind: Literal["laptop", "host", "worker"] = "laptop"
    name: str

    def actor(self, directory: Directory, speaker: Speaker) -> Actor:
        """The holder, in their role of now. The machine says only which surface it is, never who."""
        if self.kind != "laptop" or not (person := directory.people.get(self.name)):
            raise Refused(SHUT_OUT)
        surface = speaker.surface if speaker.surface in ("cli", "desktop") else self.kind
        return Actor(name=self.name, role=person.role, speaker=Speaker(surface=surface, user=self.name))


class Invitation(Stored):
    """A code to join with. Its id is the principal that it connects as. Its secret is never stored."""

    table = "invitations"
    collected = True

    holder: Holder
    expires_at: datetime
    closed: Literal["", "used", "withdrawn", "expired"] = ""

    @property
    def ended(self) -> bool:
        return bool(self.closed)


class Enrolment(Stored):
    """A machine that has joined. Its id is its principal."""

    table = "enrolments"

    holder: Holder
    key: PublicKey
    revoked: bool = False

    @property
    def ended(self) -> bool:
        return self.revoked


class Invite(Command):
    verb = "invite"

    person: str
    # Of the key pair that is in the code.
    key: PublicKey
    expires_at: datetime

    @property
    def named(self) -> str:
        return self.person


class Revoke(Command):
    verb = "revoke"

    person: str

    @property
    def named(self) -> str:
        return self.person


class Join(Record):
    # Of a key pair that was made on the joining machine.
    key: PublicKey


class Welcome(Record):
    holder: Holder
    principal: str
    # Of no use without the seed, which only the joining machine has.
    jwt: str
    reply_prefix: str
    # Where it publishes, if not at a laptop's gate.
    gate: str = ""


def redeem(invitation: Invitation | None, key: str, now: datetime) -> tuple[Invitation, Enrolment]:
    if not invitation or invitation.closed == "withdrawn":
        raise Refused(f"That code was withdrawn. {NEW_CODE}")
    if invitation.closed == "used":
        raise Refused(f"That code was already used. If not by you, have it revoked. {NEW_CODE}")
    if invitation.closed or now >= invitation.expires_at:
        raise Refused(EXPIRED)
    holder = invitation.holder
    return invitation.but(closed="used"), Enrolment(id=principal_of(holder.kind, key), holder=holder, key=key)


def holder_of(enrolment: Enrolment | None) -> Holder:
    if not enrolment or enrolment.revoked:
        raise Refused(SHUT_OUT)
    return enrolment.holder
