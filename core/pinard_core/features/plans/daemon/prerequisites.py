"""Lets a session start once those that it waits for have merged, and asks a person if one never will."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.plans.asks import NOT_MERGED, Prerequisite
from pinard_core.features.plans.model import awaited, hold_key, obstacle, wait_sentence, waits_for
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Part
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import Refused
from pinard_core.model.limits import PREREQUISITES
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def named(daemon: Daemon, command: Spawn) -> list[Session]:
    if len(command.after) > PREREQUISITES:
        raise Refused(f"A session can wait for up to {PREREQUISITES} others.")
    return [daemon.store.session_named(part) for part in command.after]


def make_wait(change: Change, id: str, *, first: str) -> None:
    if waits_for(first, id, change.live(Session)):
        raise Refused(f"{first} already waits for {id}, so neither would ever go on.")
    sessions.hold(change, id, hold_key(first), wait_sentence(first))


def _look(daemon: Daemon, change: Change) -> None:
    asked = {(ask.session, Prerequisite.of(ask).first): ask for ask in open_asks(change, NOT_MERGED)}
    for session in change.live(Session).values():
        for id in [] if session.ending else awaited(session):
            _follow(change, change.session(id), session, asked.get((session.id, id)))


def _follow(change: Change, first: Session, session: Session, ask: Ask | None) -> None:
    if session.merged:
        # It was told to wait after it had begun, and someone approved it first.
        sessions.release(change, session.id, hold_key(first.id))
        return
    if why := obstacle(first, session):
        if not ask:
            parts = (Part(text=why), Part(label="The task that waits", text=session.title))
            title = "Start without the work that it waits for?"
            open_ask(change, session, NOT_MERGED, title, parts, Prerequisite(first=first.id))
        return
    if ask:
        change.save(ask.but(outcome=f"No longer needed: {first.id} was restored."))
    if first.merged:
        sessions.release(change, session.id, hold_key(first.id))


def _start_anyway(change: Change, ask: Ask, decision: Decision) -> None:
    sessions.release(change, ask.session, hold_key(Prerequisite.of(ask).first))


DUTY = Duty(
    reconcile(_look, lambda record: isinstance(record, Session)), effects={NOT_MERGED.name: _start_anyway}
)
