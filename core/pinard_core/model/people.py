"""What an admin may do to people and channels from chat, decided as edits to vignes.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pinard_core.model.commands import Command
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import check_name, pick
from pinard_core.model.roles import CHATS, Directory, Person, Role, Speaker

Action = Literal["add", "change", "remove"]


@dataclass(frozen=True)
class Plan:
    # For the person who asked, once the edits are made.
    text: str
    # By key. None removes the key.
    edits: Mapping[tuple[str, ...], str | dict[str, str] | None] = field(default_factory=dict)


class ChangePerson(Command):
    verb = "person"
    role = Role.ADMIN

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
    role = Role.ADMIN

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
    if surface not in CHATS or not command.channel:
        raise UsageError("Only a channel can be bound. Type this there, in Slack or Discord.")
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
    return 2 if person.accounts.keys() & CHATS else 1
