"""Puts an agent's plan to people, and lets the agent start on it or has it write another."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.plan_first.asks import OUTDATED, PLAN_FIRST
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Card, Part
from pinard_core.model.events import TurnEnded
from pinard_core.model.lifecycle import Trigger, activity, awake
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Origin, Session
from pinard_core.store.change import Change

_TITLE = "The agent has a plan, and edits nothing until you press Start"
_GO_AHEAD = (
    "{by} pressed Start on your latest plan. Planning is over: you may now edit files and run commands. "
    "Carry out that plan."
)


def _after_turn(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    if not turn.plan or session.ending:
        return
    _wait_for_start(change, session)
    # The start of this turn goes unheard if its worker has been replaced since.
    for earlier in open_asks(change, PLAN_FIRST, session.id):
        change.save(earlier.but(outcome=OUTDATED))
    parts = (Part(style="markdown", text=turn.plan),)
    if session.questions:
        # It is not ready, and the answer brings another turn.
        change.tell(session, Card(parts=parts))
    else:
        open_ask(change, session, PLAN_FIRST, _TITLE, parts, origin=turn.origin)


def _wait_for_start(change: Change, before: Session) -> None:
    # Not busy from here on, so that the next turn's start is what outdates the card.
    session = before.but(planning=True, busy=False)
    if not awake(session):
        sessions.save(change, session)
    elif before.planning:
        sessions.move(change, session, activity(session))
    else:
        # The agent began to plan by itself, so this worker has its usual rights. The next one only reads.
        sessions.move(change, session, Trigger.PARK)


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    if decision.option == "changes":
        origin = Origin(surface=decision.surface)
        change.send(session, InboxMessage(message=decision.text, sender=decision.by, origin=origin))
        return
    # A worker's rights and mounts are fixed when it starts. A handover is sent only once the new one runs.
    words = (session.handover, _GO_AHEAD.format(by=decision.by), decision.text.strip())
    session = session.but(planning=False, handover="\n\n".join(filter(None, words)))
    if awake(session):
        sessions.move(change, session, Trigger.RECOVER, reason="plan_started")
    else:
        sessions.wake(change, session)


DUTY = Duty(effects={PLAN_FIRST.name: _decided}, after_turn=_after_turn)
