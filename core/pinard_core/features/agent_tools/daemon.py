"""Answers agents' tool calls, and passes on the answers to their questions. A duty's `calls` add a tool."""

import json
import time
from functools import partial

from pinard_core.agent_side.conductor_tools import tools_for
from pinard_core.agent_side.tools import GIT_ACCESS, Arguments
from pinard_core.bus.client import CALL_SECONDS, decode
from pinard_core.bus.connection import Msg
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.queries import result_of, serve_requests
from pinard_core.features.agent_tools.asks import QUESTION, Question
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.conductors.daemon import tools as conductor_calls
from pinard_core.features.issues.views import reading
from pinard_core.features.people.daemon import trust
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision, answer_in, lettered
from pinard_core.model.cards import Part
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.events import QuestionAsked
from pinard_core.model.lifecycle import activity, awake
from pinard_core.model.limits import EVENT_CHARACTERS, RateLimit
from pinard_core.model.messages import ANSWER, Control, InboxMessage, ToolUse
from pinard_core.model.names import pick
from pinard_core.model.sessions import Session, State
from pinard_core.model.text import clip, quoted
from pinard_core.plugins.protocols.scm import expires, fresh_git_env
from pinard_core.store.change import Change


class Calls:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._answerers = {name: call for duty in daemon.duties for name, call in duty.calls.items()}
        self._rate = RateLimit(what="calls")

    async def serve_forever(self) -> None:
        await serve_requests(self._daemon.bus, self._daemon.bus.subjects.agent(None, "call"), self._serve)

    async def _serve(self, message: Msg) -> Result:
        return await result_of(self._daemon, self._answer(message), CALL_SECONDS - 5)

    async def _answer(self, message: Msg) -> str:
        # The subject is the caller's identity: its credential can publish on no other.
        address = self._daemon.bus.subjects.address_in(message.subject)
        session = self._daemon.store.live(Session).get(address.session)
        if not session or session.ending:
            raise Refused("This session has ended.")
        self._rate.count(session.id, time.monotonic())
        if not (use := decode(ToolUse, message)):
            raise UsageError('A call is JSON: {"tool": "…", "arguments": {…}}.')
        if use.tool == GIT_ACCESS:
            return await self._git_access(session)
        return clip(self._daemon.redact(await self._use(session, use)), EVENT_CHARACTERS)

    async def _git_access(self, session: Session) -> str:
        """A fresh credential for git, only for a worker that was launched with one that expires."""
        scm = None if session.conducts or session.host else self._daemon.forges.scm(session.vigne)
        if not (scm and expires(scm, session.push_url)):
            raise Refused(
                "This session began with another credential for the forge. Run `pinard down` and `pinard up`."
            )
        return json.dumps(await fresh_git_env(scm, session.push_url))

    async def _use(self, session: Session, use: ToolUse) -> str:
        tools = tools_for(session.post)
        served = conductor_calls.WORK if session.conducts else self._answerers
        name = pick("tool", use.tool, tools.keys() & served.keys())
        arguments = tools[name].read(use.arguments)
        if session.conducts:
            return await conductor_calls.answer(self._daemon, session, use.but(tool=name), arguments)
        return await self._answerers[name](self._daemon, session, arguments)


def open_question(change: Change, session: Session, event: QuestionAsked) -> Session:
    parts = [Part(text=event.question)]
    # Buttons cut long labels short, and some surfaces have none.
    if listed := "\n".join(f"{letter}) {choice}" for letter, choice in lettered(event.choices).items()):
        parts.append(Part(text=listed))
    title = "The agent has a question"
    ask = open_ask(change, session, QUESTION, title, tuple(parts), Question(id=event.request), event.origin)
    change.save(ask.but(choices=event.choices))
    return session.but(questions=(*session.questions, event.request))


def _answered(change: Change, ask: Ask, decision: Decision) -> None:
    """Put the answer in the inbox, with a shortcut to a call that waits. The worker gives it once."""
    session, id = change.session(ask.session), Question.of(ask).id
    text = f"You asked:\n{quoted(ask.parts[0].text)}\n\n{decision.by} answered:\n{answer_in(ask)}"
    origin = ask.origin and ask.origin.but(message="")
    message = InboxMessage(id=id, message=text, type=ANSWER, sender=decision.by, origin=origin)
    change.send(session, message)
    change.control(session, Control(action="answer", launch=session.launch, message=message))
    session = session.but(questions=tuple(other for other in session.questions if other != id))
    if session.state is State.NEEDS_INPUT and awake(session):
        # Busy already, or a scheduled run would be taken for finished before it had the answer.
        session = session.but(busy=True)
        sessions.move(change, session, activity(session))
    else:
        sessions.save(change, session)


async def _issue(daemon: Daemon, session: Session, _: Arguments) -> str:
    if session.issue is None or not (tracker := daemon.forges.tracker(session.vigne)):
        raise Refused("This session has no issue. Its task is in your first message.")
    # In this order, so that the history covers every edit of the text.
    issue, history = await tracker.issue(session.issue), await tracker.history(session.issue)
    return reading(
        issue, history, partial(trust.trusted_on_tracker, daemon.config, session.vigne), session.task
    )


DUTY = Duty(
    lambda daemon: Calls(daemon).serve_forever(), effects={QUESTION.name: _answered}, calls={"issue": _issue}
)
