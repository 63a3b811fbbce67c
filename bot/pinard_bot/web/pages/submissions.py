"""The dashboard's way into the bot's dispatch path, so that roles, rate limits and audit are chat's."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NoReturn

from pinard_bot.inbound.actions import Actions
from pinard_bot.inbound.dispatch import Dispatch
from pinard_bot.model.platform import Click, Command, Incoming, Limits, Rejected
from pinard_bot.outbound.chat_state import ChatState
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.poster import Poster
from pinard_bot.outbound.relay.roots import Roots
from pinard_bot.outbound.tasks import Tasks
from pinard_core.bus.client import Bus
from pinard_core.bus.problems import Problems
from pinard_core.bus.sign_in import SURFACE
from pinard_core.bus.view import View
from pinard_core.model.cards import Card
from pinard_core.model.errors import UsageError
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin
from pinard_core.model.text import Redactor

_SPAWN_OPTIONS = ("agent", "model", "parcelle")


class _Threadless:
    """A platform with private answers only: pages read the rest from the bus."""

    name = SURFACE
    limits = Limits(card_characters=100_000, threads=False)

    async def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise Rejected("The dashboard has no threads. Do this in chat.")

    run = post = find = edit = open_thread = privacy = link = show_receipt = _refuse
    upload = history = download = open_spawn_form = _refuse


def open_dispatch(bus: Bus, view: View, principal: str, tasks: Tasks, redact: Redactor) -> Dispatch:
    platform, notes, problems = _Threadless(), ChatState(None, SURFACE), Problems(bus, SURFACE)
    poster = Poster(platform, notes, tasks, problems, redact)
    context = Context(bus, view, platform, notes, tasks, problems, poster, local=False, speaks_as=principal)
    return Dispatch(context, Actions(context, Roots(context)))


def incoming_of(
    action: str,
    fields: Mapping[str, str],
    id: str,
    speaker: Speaker,
    answer: Callable[[Card], Awaitable[None]],
) -> Incoming:
    """A submitted form. Its action is `command`, `spawn`, or a button's."""
    text = fields.get("text", "").replace("\r\n", "\n")
    # The id in the origin is how the form finds the session that it started.
    origin = Origin(surface=SURFACE, message=id if action == "spawn" else "")
    if action == "spawn":
        text = _spawn_line(fields, text)
    elif action == "command":
        text = text.strip().removeprefix("/pinard").removeprefix("@pinard")
    else:
        return Click(id=id, speaker=speaker, origin=origin, answer=answer, action=action, text=text)
    return Command(id=id, speaker=speaker, origin=origin, answer=answer, text=text)


def _spawn_line(fields: Mapping[str, str], task: str) -> str:
    options = {name: value for name in _SPAWN_OPTIONS if (value := fields.get(name, "").strip())}
    for name, value in options.items():
        if len(value.split()) > 1:
            raise UsageError(
                f"The {name.replace('parcelle', 'workstream')}'s name is one word, with no spaces."
            )
    if not (project := fields.get("project")):
        raise UsageError("Choose a project.")
    return (
        " ".join(["spawn", project, *(f"--{name}={value}" for name, value in options.items())]) + f"\n{task}"
    )
