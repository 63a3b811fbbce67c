"""What an admin may do to people and channels from chat, and the code that makes the first admin."""

import itertools
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal

from pinard_core.model.chats import chats
from pinard_core.model.commands import Command
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import check_name, digest, pick
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory, Person, Role, Speaker

Action = Literal["add", "change", "remove"]


@dataclass(frozen=True)
class Plan:
    # For the person who asked, once the edits are made.
    text: str
    # By key. None removes the key.
    edits: Mapping[tuple[str, ...], str | dict[str, Any] | None] = field(default_factory=dict)


class ChangePerson(Command):
    verb = "person"

    action: Action
    # With none, whoever has the first of the accounts.
    name: str = ""
    new_role: Role | None = None
    # By platform. An empty one is taken away.
    accounts: dict[str, str] = {}

    @property
    def named(self) -> str:
        return self.name or next(iter(self.accounts.values()), "")

    @property
    def gist(self) -> str:
        accounts = (f"{platform}:{id or 'none'}" for platform, id in self.accounts.items())
        return " ".join(filter(None, (self.action, self.new_role, *accounts)))


class Bind(Command):
    verb = "bind"

    # On the speaker's platform.
    channel: str
    vigne: str

    @property
    def named(self) -> str:
        return self.channel

    @property
    def gist(self) -> str:
        return self.vigne


def describe(name: str, person: Person) -> str:
    accounts = ", ".join(f"{platform} {id}" for platform, id in person.accounts.items())
    return f"{name}: {person.role} ({accounts or 'no account'})"


def spelt(directory: Directory, name: str) -> str | None:
    """The listed name that this one is, in any letter case."""
    alike = [listed for listed in directory.people if listed.lower() == name.lower()]
    return name if name in alike else next(iter(alike), None)


def plan_person(directory: Directory, command: ChangePerson) -> Plan:
    if command.action == "add":
        return _add(directory, command)
    name = pick("person", command.name, directory.people) if command.name else _meant(directory, command)
    if command.action == "remove":
        _keep_an_admin(directory, name, None)
        return Plan(f"Removed {name}.", {("people", name): None})
    _require_free(directory, name, command.accounts)
    old = directory.people[name]
    accounts = {platform: id for platform, id in (old.accounts | command.accounts).items() if id}
    new = Person(role=command.new_role or old.role, accounts=accounts)
    if new == old:
        return Plan(f"Nothing changed. {describe(name, old)}.")
    _keep_an_admin(directory, name, new)
    before, after = _fields(old), _fields(new)
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    return Plan(f"Changed {describe(name, new)}.", {("people", name, key): after.get(key) for key in changed})


def plan_bind(directory: Directory, command: Bind) -> Plan:
    surface = command.speaker.surface
    if surface not in chats() or not command.channel:
        titles = " or ".join(chat.title for chat in chats().values())
        raise UsageError(f"Only a channel can be bound. Type this there, in {titles}.")
    key = ("chat", surface, "bind", command.channel)
    if command.vigne.lower() in ("off", "none") and command.vigne not in directory.vignes:
        if command.channel not in directory.bound.get(surface, {}):
            return Plan("This channel was not bound.")
        return Plan("This channel has no default project now.", {key: None})
    vigne = pick("project", command.vigne, directory.vignes)
    return Plan(f"This channel is bound to {vigne}. Here, this is enough: /pinard spawn TASK", {key: vigne})


def _add(directory: Directory, command: ChangePerson) -> Plan:
    if not command.new_role:
        raise UsageError(f"The role is missing. Add one of: {', '.join(Role)}.")
    accounts = {platform: id for platform, id in command.accounts.items() if id}
    _require_free(directory, spelt(directory, command.name) or "", accounts)
    if not command.name:
        raise UsageError(f"They need a name in Pinard. Type: person add NAME @MENTION {command.new_role}")
    name, person = check_name("person", command.name), Person(role=command.new_role, accounts=accounts)
    # The same person again is what a repeat after a crash looks like.
    if (listed := spelt(directory, name)) and directory.people[listed] != person:
        raise Refused(
            f"There is already {describe(listed, directory.people[listed])}. If this is the same person, "
            f"type: person change {listed} … If not, give another name: person add NAME …"
        )
    return Plan(f"Added {describe(name, person)}.", {} if listed else {("people", name): _fields(person)})


def _fields(person: Person) -> dict[str, str]:
    return {"role": person.role.value} | person.accounts


def _owner(directory: Directory, platform: str, id: str) -> str | None:
    actor = directory.identify(Speaker(surface=platform, user=id))
    return actor.name if actor.role else None


def _meant(directory: Directory, command: ChangePerson) -> str:
    platform, id = next(iter(command.accounts.items()), ("", ""))
    if not (owner := _owner(directory, platform, id)):
        raise UsageError("Nobody in Pinard has that account. Type people to see who is listed.")
    return owner


def _require_free(directory: Directory, name: str, accounts: Mapping[str, str]) -> None:
    for platform, id in accounts.items():
        if (owner := _owner(directory, platform, id)) and owner != name:
            raise Refused(f"That {platform} account is {owner}'s. Type: person change {owner} …")


def _keep_an_admin(directory: Directory, name: str, new: Person | None) -> None:
    others = [person for other, person in directory.people.items() if other != name]
    if _reach(directory.people[name]) > max(map(_reach, [*others, new])):
        raise Refused(f"{name} is the last admin who can use chat. Make someone else an admin first.")


def _reach(person: Person | None) -> int:
    """An admin with no chat account cannot stand in for one who has."""
    if not person or person.role is not Role.ADMIN:
        return 0
    return 2 if person.accounts.keys() & chats() else 1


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
        f"Start an agent: mention Pinard with a task, or type /pinard spawn {project} YOUR TASK",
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
