"""Editing or withdrawing a message that still waits for the agent."""

from pinard_core.model.commands import SessionCommand
from pinard_core.model.errors import Refused
from pinard_core.model.messages import InboxMessage
from pinard_core.model.roles import Actor, Directory, Role
from pinard_core.model.text import headline


class Amend(SessionCommand):
    verb = "amend"
    # Discord does not say whose message was deleted, so the role that counts is the recorded sender's.
    for_strangers = True

    message: str
    # None withdraws it.
    text: str | None = None

    @property
    def gist(self) -> str:
        return f"{self.message} {'withdrawn' if self.text is None else headline(self.text)}"


def check_author(command: Amend, sent: InboxMessage, actor: Actor, directory: Directory) -> None:
    if not command.speaker.user and command.text is None:
        person = directory.people.get(sent.sender)
        actor = actor.but(name=sent.sender, role=person.role if person else None)
    actor.require(Role.OPERATOR, "change a queued message")
    if actor.name != sent.sender:
        raise Refused(f"Only {sent.sender} can change that message.")
