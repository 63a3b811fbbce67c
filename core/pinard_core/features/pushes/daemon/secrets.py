"""Asks a person about commits that a worker would not push, because they seem to hold a secret."""

from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import is_asked, open_ask
from pinard_core.features.pushes.model.secrets import commits_of, message, parts
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.forge import HELD
from pinard_core.model.messages import PUSH, InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change

_KIND = "secret"


def ask_once(change: Change, session: Session) -> None:
    """For an agent that has come to rest. Until then, a message in its queue may still settle the matter."""
    found = session.work.leaks
    if found and not is_asked(change, session, _KIND):
        open_ask(change, session, _KIND, HELD, parts(found), None, commits=commits_of(found))


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    match decision.option:
        case "kill":
            sessions.end(change, session, "killed")
        case "push":
            commits = ask.about["commits"]
            change.send(
                session, InboxMessage(type=PUSH, message="Push anyway.", commit=commits, sender=decision.by)
            )
        case "send":
            text = message(session.work.leaks)
            change.send(session, InboxMessage(type=_KIND, message=text, sender=decision.by))


DUTY = Duty(effects={_KIND: _decided})
