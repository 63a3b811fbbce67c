"""Keeping a session waiting. Each cause has a key of its own, and the session goes on when none is left.

A held session is never admitted, so a message only queues it. Its worker, if it has one, finishes the turn
and takes no further message.
"""

from collections.abc import Mapping

from pinard_core.model.lifecycle import awake
from pinard_core.model.messages import Control
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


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
