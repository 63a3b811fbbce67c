"""Finding the session that a command names, and the changes to it that several features make.

A hold keeps a session waiting. Each cause has a key of its own, and the session goes on when none is left.

A held session is never admitted, so a message only queues it. Its worker, if it has one, finishes the turn
and takes no further message.
"""

from collections.abc import Mapping
from typing import Any

from pinard_core.daemon.context import Daemon
from pinard_core.features.asks.daemon.asks import close_overtaken, open_ask
from pinard_core.features.asks.model.refused_hosts import offering_hosts
from pinard_core.features.sessions.asks import SESSION_FAILED, SESSION_LOST
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import SessionCommand
from pinard_core.model.errors import Refused
from pinard_core.model.lifecycle import Trigger, allows, awake, step
from pinard_core.model.messages import Control
from pinard_core.model.sessions import Ending, Session
from pinard_core.store.change import Change

_MOST_LOSSES = 3


def save(change: Change, session: Session) -> None:
    change.save(session)
    close_overtaken(change, session)


def amend_request(change: Change, session: Session, **changes: Any) -> None:
    """Save it with some fields of its merge request changed."""
    save(change, session.but(merge_request=session.request.but(**changes)))


def move(change: Change, session: Session, trigger: Trigger, *, reason: str = "", detail: str = "") -> None:
    save(change, step(session, trigger, change.now, reason=reason, detail=detail))


def redirect(change: Change, before: Session, session: Session) -> None:
    """Save a session whose branch or target may have changed. A worker learns those when it starts."""
    if awake(session) and (session.branch, session.target) != (before.branch, before.target):
        move(change, session, Trigger.RECOVER)
    else:
        save(change, session)


def end(change: Change, session: Session, ending: Ending) -> None:
    move(change, session.but(ending=session.ending or ending), Trigger.END)


def wake(change: Change, session: Session) -> None:
    """Wake the session now or, if it is still stopping, once it has stopped."""
    session = session.but(wanted_awake=True)
    if allows(session, Trigger.WAKE):
        move(change, session, Trigger.WAKE)
    else:
        save(change, session)


def _halt(change: Change, session: Session, title: str, cause: str) -> None:
    """Stop the session until a person has mended the cause. Its workspace and messages stay."""
    move(change, session.but(wanted_awake=False), Trigger.FAIL, detail=f"{title} {cause}")


def fail(change: Change, session: Session, title: str, cause: str) -> None:
    """Stop one that could not start, and ask. Any lines after a cause's first are a command's output."""
    _halt(change, session, title, cause)
    why, _, output = cause.partition("\n")
    parts = Part(text=why), Part(style="code", text=output.strip())
    ask = open_ask(change, session, SESSION_FAILED, title, tuple(part for part in parts if part.text))
    change.save(offering_hosts(ask, output))


def lose(change: Change, session: Session, cause: str) -> None:
    """Start a session again whose worker or agent died, unless that keeps happening."""
    if session.merge_request and session.merge_request.tripped:
        move(change, session.but(wanted_awake=False), Trigger.PARK)
    elif session.losses >= _MOST_LOSSES:
        title = f"The agent died {_MOST_LOSSES + 1} times in a row, so it was left stopped."
        _halt(change, session, title, cause)
        open_ask(change, session, SESSION_LOST, title, (Part(text=cause),) if cause else ())
    else:
        move(change, session.but(losses=session.losses + 1), Trigger.RECOVER)
        title = "The agent died. Starting it again, with its conversation."
        change.tell(session, Card(title=title, tone="attention", parts=(Part(text=cause),)))


def live(daemon: Daemon, command: SessionCommand) -> Session:
    """The session that a command names, unless it has ended."""
    session = daemon.store.session_named(command.session)
    if session.ended or session.ending:
        raise Refused(f"{session.id} has ended. Bring it back first: restore {session.id}")
    return session


def hold(change: Change, id: str, key: str, sentence: str) -> None:
    """Hold a session, with a sentence that tells people why. The same key again only rewords it."""
    _set(change, id, change.session(id).holds | {key: sentence})


def release(change: Change, id: str, key: str) -> None:
    _set(change, id, {other: text for other, text in change.session(id).holds.items() if other != key})


def keep(change: Change, key: str, sentences: Mapping[str, str]) -> None:
    """Hold exactly these sessions for that cause, each with its sentence."""
    for id, session in change.live(Session).items():
        if id in sentences:
            hold(change, id, key, sentences[id])
        elif key in session.holds:
            release(change, id, key)


def _set(change: Change, id: str, holds: dict[str, str]) -> None:
    session = change.session(id)
    change.save(session.but(holds=holds))
    # A worker that starts later reads its session's holds.
    if awake(session) and bool(holds) != bool(session.holds):
        change.control(session, Control(action="hold" if holds else "release", launch=session.launch))
