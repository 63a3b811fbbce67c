"""The one path for all that arrives. Its checks, in order: own message, duplicate, rate limit, role."""

import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from pinard_bot.inbound.actions import Actions
from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.cards import said
from pinard_bot.model.grammar import is_command, parse_action, parse_command, parse_reply
from pinard_bot.model.platform import Amendment, Click, Command, Incoming, Message, SpawnForm
from pinard_bot.outbound.chat_state import Heard
from pinard_bot.outbound.context import Context
from pinard_core.bus.view import View
from pinard_core.client.request import Request
from pinard_core.features.conductors.model.consulting import regisseur_among
from pinard_core.features.people.model import Claim
from pinard_core.features.sessions.model import Amend
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Audit
from pinard_core.model.errors import PinardError, Refused, Unavailable, UsageError
from pinard_core.model.limits import COMMANDS_A_MINUTE, RateLimit, check_message
from pinard_core.model.names import digest
from pinard_core.model.roles import Actor, Role
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import clip
from pinard_core.system import logs

log = logging.getLogger(__name__)

_BROKEN = "Pinard could not handle that. An admin can see why with: pinard logs bot"
# The bus cannot drop a repeat of these, so they are noted as heard before they are done.
_AT_MOST_ONCE = ("btw", "interrupt")


class Dispatch:
    def __init__(self, context: Context, actions: Actions) -> None:
        self._context = context
        self._actions = actions
        self._rate = RateLimit()

    def heard(self, place: Origin) -> Heard:
        # Threads that are not a session's share their channel's note.
        thread = place.thread if self._context.notes.session_at(place) else ""
        id = Heard.id_at(place.channel, thread)
        return self._context.notes.of(Heard).get(id) or Heard(id=id)

    async def handle(self, incoming: Incoming, session: str = "") -> None:
        """Act on one arrival. `session` is given for a reply in that session's thread."""
        if isinstance(incoming, Amendment):
            # It moves no cursor and holds up no reply. The daemon drops a repeat.
            if session:
                self._context.tasks.schedule(incoming.id, partial(amend, self._context, incoming, session))
        elif _is_for_us(incoming, session) and _mark(incoming) not in self.heard(incoming.origin).recent:
            with logs.about(session=session, command=incoming.id):
                await self._refusing(incoming, partial(self._act, incoming, session))
            await self._note(incoming, session)

    async def _act(self, incoming: Incoming, session: str) -> None:
        actor = self._context.identify(incoming.speaker)
        try:
            request: Request | UsageError | None = _request(incoming, session, self._context.view)
        except UsageError as error:
            request = error
        if request is None:
            return
        self._rate.count(f"{actor.speaker.surface} {actor.speaker.user}", time.monotonic())
        if isinstance(request, UsageError):
            # A stranger needs their id more than they need the right spelling.
            actor.require(Role.VIEWER, "use Pinard")
            raise request
        if request.verb != Claim.verb:
            self._require_role(incoming, actor, request)
        check_message(request.text)
        log.info("%s by %s", request.verb, actor.name)
        perform = partial(self._actions.perform, Call(self._context, incoming, actor, request))
        if request.verb in _AT_MOST_ONCE:
            if not self._context.bus.connection.connected:
                raise Unavailable("Pinard's bus is down, so the agent cannot be reached. Try again soon.")
            await self._note(incoming, session)
        if request.verb == "btw":
            self._context.tasks.schedule(("btw", incoming.id), partial(self._refusing, incoming, perform))
        else:
            await perform()

    def _require_role(self, incoming: Incoming, actor: Actor, request: Request) -> None:
        """Refuse too low a role, with no daemon and before any download. The daemon checks again."""
        least = Role(request.row.role)
        if actor.role is None and request.verb == "decide":
            ask = self._context.view.current(Ask, request.target)
            least = ask.options[request.option].role if ask and request.option in ask.options else least
        try:
            actor.require(least, request.row.refused_as or request.verb)
        except Refused:
            # Not the command itself, which a daemon that is down might run after the person was added.
            entry = Audit(
                id=f"{incoming.id}:audit",
                speaker=actor.speaker,
                action=request.verb,
                target=clip(request.target, 100),
                detail=clip(request.option, 100),
                refused=True,
            )
            submit = partial(self._context.bus.submit, self._context.principal, entry)
            self._context.tasks.schedule(entry.id, submit)
            raise

    async def _refusing(self, incoming: Incoming, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except PinardError as error:
            self._refuse(incoming, str(error))
        except Exception:
            # Or its sender would hear nothing, and the thread's later replies would wait behind it.
            log.exception("%s failed", incoming.id)
            self._refuse(incoming, _BROKEN)

    def _refuse(self, incoming: Incoming, reason: str) -> None:
        if isinstance(incoming, Message):
            self._context.poster.mark(incoming.origin, "failed")
        self._context.poster.tell(incoming, said(reason, "bad"))

    async def _note(self, incoming: Incoming, session: str) -> None:
        heard = self.heard(incoming.origin)
        if (mark := _mark(incoming)) not in heard.recent:
            recent = (*heard.recent[1 - COMMANDS_A_MINUTE :], mark)
            cursor = incoming.origin.message if session else heard.cursor
            await self._context.notes.save(heard.but(recent=recent, cursor=cursor))


def _is_for_us(incoming: Incoming, session: str) -> bool:
    return not isinstance(incoming, Message) or (
        not incoming.from_bot and bool(session or incoming.mentioned)
    )


def _mark(incoming: Incoming) -> str:
    return digest(incoming.id, 12)


def _request(incoming: Incoming, session: str, view: View) -> Request | None:
    match incoming:
        case Message() if incoming.unreadable:
            raise UsageError(incoming.unreadable)
        case Message() if session and not _is_command_in_talk(incoming, session, view):
            return parse_reply(incoming.text, session, mentioned=incoming.mentioned)
        case Message() if _is_for_regisseur(incoming, view):
            return Request("ask", text=incoming.text)
        case Message() | Command():
            directory = view.directory
            bound = directory.bound.get(incoming.origin.surface, {}).get(incoming.origin.channel, "")
            return parse_command(incoming.text, bound, directory.vignes)
        case Click():
            return parse_action(incoming.action, incoming.text)
        case SpawnForm():
            return Request("spawn", incoming.vigne, text=incoming.task)
    return None


def _is_for_regisseur(message: Message, view: View) -> bool:
    command = is_command(message.text) and bool(message.text.strip() or not message.files)
    return message.direct and not command and bool(regisseur_among(view.live(Session).values()))


def _is_command_in_talk(message: Message, session: str, view: View) -> bool:
    """A direct conversation that can have no threads is itself the talk, so commands must work in it."""
    if message.origin.channel:
        return False
    if not (conductor := view.current(Session, session)) or conductor.ending:
        return True
    reply = parse_reply(message.text, session)
    return bool(reply and reply.verb == "send" and message.text.strip() and is_command(message.text))


async def amend(context: Context, change: Amendment, session: str) -> None:
    known = bool(change.speaker.user)
    if change.from_bot or change.unreadable or (known and context.identify(change.speaker).role is None):
        return
    # Words that are no longer for the agent, such as an aside, withdraw the message.
    reply = None if change.deleted else parse_reply(change.text, session, mentioned=change.mentioned)
    text = reply.text if reply and reply.verb == "send" else None
    command = Amend(id=change.id, speaker=change.speaker, session=session, message=change.of, text=text)
    try:
        check_message(text or "")
        answer = (await context.bus.command(context.principal, command)).text
    except PinardError as error:
        answer = str(error)
    if answer and known:
        context.poster.tell(change, said(answer, "attention"))
