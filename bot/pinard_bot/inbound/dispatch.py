"""The one path for all that arrives. Its checks, in order: own message, duplicate, rate limit, role."""

import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from pinard_bot.inbound.actions import Actions
from pinard_bot.inbound.requests import is_for_us, request_in, task_instead
from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.cards import said
from pinard_bot.model.grammar import CONFIRMED
from pinard_bot.model.intent import Unsure, parse_reply
from pinard_bot.model.platform import Amendment, Incoming, Message, Stop
from pinard_bot.outbound.chat_state import Heard
from pinard_bot.outbound.context import Context
from pinard_core.client.request import Request
from pinard_core.features.people.model import Claim
from pinard_core.features.sessions.model import Amend
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Button
from pinard_core.model.commands import Audit
from pinard_core.model.errors import PinardError, Refused, Unavailable, UsageError
from pinard_core.model.limits import COMMANDS_A_MINUTE, RateLimit, check_message
from pinard_core.model.names import digest
from pinard_core.model.roles import Actor, Role
from pinard_core.model.sessions import Origin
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
        elif is_for_us(self._context, incoming) and _mark(incoming) not in self.heard(incoming.origin).recent:
            with logs.about(session=session, command=incoming.id):
                await self._refusing(incoming, partial(self._act, incoming, session))
            await self._note(incoming, session)

    async def _act(self, incoming: Incoming, session: str) -> None:
        actor = self._context.identify(incoming.speaker)
        try:
            request: Request | UsageError | None = await request_in(self._context, incoming, session)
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
        if request.values.get("stop"):
            # As an arrival of its own, so that a restart cannot stop the turn that the text has begun.
            id, place = f"{incoming.id}:stop", incoming.origin
            await self.handle(Stop(id=id, speaker=incoming.speaker, origin=place, answer=incoming.answer))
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
        except UsageError as error:
            self._refuse(incoming, str(error), *await self._ways_on(incoming, error))
        except PinardError as error:
            self._refuse(incoming, str(error))
        except Exception:
            # Or its sender would hear nothing, and the thread's later replies would wait behind it.
            log.exception("%s failed", incoming.id)
            self._refuse(incoming, _BROKEN)

    async def _ways_on(self, incoming: Incoming, error: UsageError) -> list[Button]:
        """Buttons for what a command that was not understood may have meant."""
        context, actor = self._context, self._context.identify(incoming.speaker)
        buttons = []
        if isinstance(error, Unsure):
            label = clip(f"{error.verb.capitalize()} “{context.poster.redact(error.session.title)}”", 70)
            buttons.append(Button(label=label, action=f"{error.verb}:{error.session.id}{CONFIRMED}"))
        with contextlib.suppress(PinardError):
            if actor.may(Role.OPERATOR) and (task := task_instead(context, incoming)):
                buttons.append(await self._actions.offer_task(Call(context, incoming, actor, task)))
        return buttons

    def _refuse(self, incoming: Incoming, reason: str, *buttons: Button) -> None:
        if isinstance(incoming, Message):
            self._context.poster.mark(incoming.origin, "failed")
        self._context.poster.tell(incoming, said(reason, "bad").but(buttons=buttons))

    async def _note(self, incoming: Incoming, session: str) -> None:
        heard = self.heard(incoming.origin)
        if (mark := _mark(incoming)) not in heard.recent:
            recent = (*heard.recent[1 - COMMANDS_A_MINUTE :], mark)
            cursor = incoming.origin.message if session else heard.cursor
            await self._context.notes.save(heard.but(recent=recent, cursor=cursor))


def _mark(incoming: Incoming) -> str:
    return digest(incoming.id, 12)


async def amend(context: Context, change: Amendment, session: str) -> None:
    known = bool(change.speaker.user)
    if change.from_bot or change.unreadable or (known and context.identify(change.speaker).role is None):
        return
    # Words that are no longer for the agent, such as an aside, withdraw the message.
    withdrawn = change.deleted or not is_for_us(context, change)
    reply = None if withdrawn else parse_reply(change.text, session, mentioned=change.mentioned)
    text = reply.text if reply and reply.verb == "send" else None
    command = Amend(id=change.id, speaker=change.speaker, session=session, message=change.of, text=text)
    try:
        check_message(text or "")
        answer = (await context.bus.command(context.principal, command)).text
    except PinardError as error:
        answer = str(error)
    if answer and known:
        context.poster.tell(change, said(answer, "attention"))
