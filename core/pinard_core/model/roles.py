"""Who is speaking, and what they may do."""

from enum import StrEnum
from typing import ClassVar

from pinard_core.model.chats import chats
from pinard_core.model.errors import Refused
from pinard_core.model.parcelles import Profile
from pinard_core.model.record import Record, Stored
from pinard_core.model.watches import Watch


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    APPROVER = "approver"
    ADMIN = "admin"

    def covers(self, least: "Role") -> bool:
        ranks = list(Role)
        return ranks.index(self) >= ranks.index(least)


class Speaker(Record):
    """Someone as a surface knows them."""

    surface: str
    user: str


class Actor(Record):
    """A speaker, once looked up. A stranger has no role."""

    name: str
    role: Role | None
    speaker: Speaker

    def may(self, least: Role) -> bool:
        return self.role is not None and self.role.covers(least)

    def require(self, least: Role, action: str) -> None:
        if self.role is None:
            raise Refused(_how_to_join(self.speaker, least))
        if not self.may(least):
            raise Refused(f"To {action} you need the {least} role, and yours is {self.role}. Ask an admin.")


def _how_to_join(speaker: Speaker, role: Role) -> str:
    surface, user = speaker.surface, speaker.user
    text = (
        f"Pinard does not know you yet. Your {surface.title()} id is {user}. Ask an admin to type:\n"
        f"/pinard person add your-name {surface}:{user} {role}\n"
        f'or to put this under people in vignes.yaml:\nyour-name: {{role: {role}, {surface}: "{user}"}}'
    )
    return f"{text}\nWith no admin yet, run: pinard setup {surface}" if surface in chats() else text


def local_admin(speaker: Speaker) -> Actor:
    """The speaker as an admin: whoever can read the vignoble's own credentials can edit its files too."""
    return Actor(name=speaker.user, role=Role.ADMIN, speaker=speaker)


class Person(Record):
    role: Role
    # Their user id on each platform, by the platform's name.
    accounts: dict[str, str] = {}
    # As "22:00-07:00". With no zone, the daemon's clock is meant.
    quiet_hours: str = ""
    timezone: str = ""


class Directory(Stored):
    """The part of the configuration that surfaces need. It holds no secret."""

    table: ClassVar[str] = "directory"
    public: ClassVar[bool] = True

    id: str = "current"
    people: dict[str, Person] = {}
    vignes: tuple[str, ...] = ()
    # By platform: where sessions and asks that did not start there appear.
    channels: dict[str, str] = {}
    # By platform, then channel: the vigne that `spawn` means there.
    bound: dict[str, dict[str, str]] = {}
    watches: tuple[Watch, ...] = ()
    # Those that have a file.
    parcelles: dict[str, Profile] = {}
    max_workers: int = 0
    # The agents that a session can have, each with the models that the configuration names for it.
    agents: dict[str, tuple[str, ...]] = {}

    def channel(self, surface: str, parcelle: str = "") -> str:
        """Where what did not start on that platform appears, or ""."""
        profile = self.parcelles.get(parcelle, Profile())
        return profile.channels.get(surface) or self.channels.get(surface, "")

    def identify(self, speaker: Speaker) -> Actor:
        if speaker.surface == "web" and (named := self.people.get(speaker.user)):
            # The dashboard knows people by name, once they have signed in.
            return Actor(name=speaker.user, role=named.role, speaker=speaker)
        for name, person in self.people.items():
            if person.accounts.get(speaker.surface, "").lower() == speaker.user.lower() != "":
                return Actor(name=name, role=person.role, speaker=speaker)
        return Actor(name=speaker.user, role=None, speaker=speaker)
