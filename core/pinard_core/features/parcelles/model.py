"""What people may do to a parcelle: read from their words, and decided as edits to its file."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

from pinard_core.model.chats import chats, is_direct, usual_chat
from pinard_core.model.commands import Command
from pinard_core.model.errors import ConfigError, Refused, UsageError
from pinard_core.model.names import check_branch, check_name, digest, pick
from pinard_core.model.parcelles import CUVEE, Row, require_active
from pinard_core.model.roles import Role, Speaker
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip, plural

Action = Literal["create", "target", "bind", "unbind", "deliver", "archive", "reopen"]

# What may follow the name.
DETAILS: dict[Action, str] = {
    "create": "[BRANCH]",
    "target": "BRANCH",
    "bind": "[PLATFORM:CHANNEL]",
    "unbind": "[PLATFORM]",
    "deliver": "[PROJECT]",
    "archive": "",
    "reopen": "",
}
_OFF = ("off", "none")
_QUOTES = "\"'`“”‘’«»"


class ChangeParcelle(Command):
    verb = "parcelle"

    action: Action
    name: str
    detail: str = ""
    origin: Origin

    @property
    def least_role(self) -> Role:
        """The role needed. Binding takes an admin, as a channel decides who reads the parcelle's work."""
        return Role.ADMIN if self.action in ("bind", "unbind") else self.role

    @property
    def adoption(self) -> str:
        """The id of the record that will tell a delivery's outcome."""
        return digest(self.id)

    @property
    def named(self) -> str:
        return self.name

    @property
    def gist(self) -> str:
        return f"{self.action} {self.detail}"


@dataclass(frozen=True)
class Edit:
    name: str
    # For the person who asked, once it is made.
    text: str
    # None removes the key.
    keys: Mapping[tuple[str, ...], str | None] = field(default_factory=dict)


def parse(
    action: str, name: str, details: str, *, id: str, speaker: Speaker, origin: Origin
) -> ChangeParcelle:
    chosen = cast(Action, pick("action", action, DETAILS))
    usage, words = f"Type: parcelle {chosen} NAME {DETAILS[chosen]}".strip(), details.split()
    if extra := words[1 if DETAILS[chosen] else 0 :]:
        raise UsageError(f"I did not expect '{clip(' '.join(extra), 40)}'. {usage}")
    if chosen == "target" and not words:
        raise UsageError(f"The branch is missing. {usage}, or off for the default branch.")
    detail = "".join(words).rstrip(".,").strip(_QUOTES)
    if chosen == "bind" and detail.lower() in _OFF:
        chosen, detail = "unbind", ""
    return ChangeParcelle(id=id, speaker=speaker, action=chosen, name=name, detail=detail, origin=origin)


def named(word: str, rows: Sequence[Row], vignes: Collection[str]) -> Row:
    """The parcelle that a word names. Each vigne has one of its name, even with no file or session."""
    known = {vigne: Row(name=vigne, sessions=0) for vigne in vignes} | {row.name: row for row in rows}
    row = known[pick("parcelle", word, known)]
    if row.mistake:
        raise ConfigError(row.mistake)
    return row


def decide(command: ChangeParcelle, rows: Sequence[Row], vignes: Collection[str]) -> Edit:
    if command.action == "create":
        return _create(command, rows, vignes)
    row = named(command.name, rows, vignes)
    match command.action:
        case "archive":
            return _archive(row)
        case "reopen":
            for platform, channel in row.channels.items():
                _require_free(row, rows, platform, channel)
            return Edit(row.name, f"{row.name} is active.", {("status",): "active"})
        case "target":
            return _target(row, command.detail)
        case "bind":
            return _bind(row, rows, command)
        case "unbind":
            return _unbind(row, command)
        case _:
            raise UsageError("Only the daemon can deliver a cuvée.")


def cuvee_of(row: Row) -> str:
    require_active(row.name, archived=row.archived)
    if not row.target.startswith(CUVEE):
        raise Refused(
            f"{row.name} has no cuvée to deliver: its work merges into {row.target or 'the default branch'}. "
            f"To gather it first, type: parcelle target {row.name} {CUVEE}{row.name}"
        )
    return row.target


def _create(command: ChangeParcelle, rows: Sequence[Row], vignes: Collection[str]) -> Edit:
    name, target = check_name("parcelle", command.name), _branch(command.detail)
    if name.lower() in (known.lower() for known in (*vignes, *(row.name for row in rows))):
        row = named(name, rows, vignes)
        require_active(name := row.name, archived=row.archived)
        if row.target and target not in ("", row.target):
            raise Refused(
                f"{name} exists, and merges into {row.target}. Type: parcelle target {name} {target}"
            )
        target = target or row.target
    text = f"{name} is ready. {_destination(name, target)} To join it: spawn PROJECT TASK --parcelle {name}"
    return Edit(name, text, {("status",): "active", ("target_branch",): target or None})


def _archive(row: Row) -> Edit:
    if row.sessions:
        raise Refused(f"{row.name} still has {plural(row.sessions, 'session')}. Merge or kill each first.")
    text = f"Archived {row.name}. It takes no spawn until you type: parcelle reopen {row.name}"
    return Edit(row.name, text, {("status",): "archived"})


def _target(row: Row, word: str) -> Edit:
    target = _branch(word)
    kept = " Sessions that have started keep their own target." if row.sessions else ""
    return Edit(row.name, _destination(row.name, target) + kept, {("target_branch",): target or None})


def _branch(word: str) -> str:
    if word.lower() in ("", *_OFF):
        return ""
    # Spelt as in French, or with a phone's capital, it would be a branch that nothing makes.
    return check_branch(re.sub(r"^cuv[eé]e/", CUVEE, word, flags=re.IGNORECASE))


def _destination(name: str, target: str) -> str:
    if target.startswith(CUVEE):
        return f"Its work gathers on {target}, until you type `parcelle deliver {name}`."
    return f"Its work merges into {target or 'the default branch'}."


def _bind(row: Row, rows: Sequence[Row], command: ChangeParcelle) -> Edit:
    require_active(row.name, archived=row.archived)
    platform, channel = command.origin.surface, "" if is_direct(command.origin) else command.origin.channel
    if command.detail:
        platform, _, channel = command.detail.partition(":")
        platform = platform.lower()
    chat = chats().get(platform)
    if not chat or not channel or (command.detail and not re.fullmatch(chat.ids.channel, channel)):
        example = chat or usual_chat()
        raise UsageError(
            f"Type `parcelle bind {row.name}` in the channel, or give its id: "
            f"parcelle bind {row.name} {example.name}:{example.ids.example_channel}"
        )
    _require_free(row, rows, platform, channel)
    text = f"Spawns in {platform}:{channel} join {row.name}, and its sessions from elsewhere appear there."
    return Edit(row.name, text, {("channels", platform): channel})


def _require_free(row: Row, rows: Sequence[Row], platform: str, channel: str) -> None:
    for other in rows:
        if other.name != row.name and not other.archived and other.channels.get(platform) == channel:
            raise Refused(
                f"{platform}:{channel} is bound to {other.name}. First type: parcelle unbind {other.name}"
            )


def _unbind(row: Row, command: ChangeParcelle) -> Edit:
    platform = pick("platform", command.detail, chats()) if command.detail else command.origin.surface
    platforms = [one for one in row.channels if one == platform or platform not in chats()]
    if not platforms:
        return Edit(row.name, f"{row.name} had no such channel.")
    text = f"{row.name} has no channel in {' or '.join(map(str.title, platforms))} now."
    return Edit(row.name, text, {("channels", one): None for one in platforms})
