"""The daemon's part in an agent's tools: its questions, their answers, and reading its issue."""

from functools import partial

from pinard_core.agent_side.tools import Arguments
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.agent_tools.asks import QUESTION, Question
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.issues.views import reading
from pinard_core.features.people.daemon import trust
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision, answer_in, lettered
from pinard_core.model.cards import Part
from pinard_core.model.errors import Refused
from pinard_core.model.events import QuestionAsked
from pinard_core.model.lifecycle import activity, awake
from pinard_core.model.messages import ANSWER, Control, InboxMessage
from pinard_core.model.sessions import Session, State
from pinard_core.model.text import quoted
from pinard_core.store.change import Change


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
    """The inbox keeps the answer. The control is its shortcut to a waiting call; the worker gives it once."""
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


DUTY = Duty(effects={QUESTION.name: _answered}, calls={"issue": _issue})
