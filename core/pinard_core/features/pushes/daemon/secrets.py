"""Asks a person about commits that a worker would not push, because they seem to hold a secret."""

from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.pushes.asks import SECRET, HeldCommits
from pinard_core.features.pushes.model.secrets import commits_of, message, parts
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.forge import HELD
from pinard_core.model.messages import PUSH, InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def ask_once(change: Change, session: Session) -> None:
    """For an agent that has come to rest. Until then, a message in its queue may still settle the matter."""
    found = session.work.leaks
    if found and not open_asks(change, SECRET, session.id):
        open_ask(change, session, SECRET, HELD, parts(found), HeldCommits(commits=commits_of(found)))


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    if decision.option == "push":
        order = InboxMessage(type=PUSH, message="Push anyway.", commit=HeldCommits.of(ask).commits)
    else:
        order = InboxMessage(type=SECRET.name, message=message(session.work.leaks))
    change.send(session, order.but(sender=decision.by))


DUTY = Duty(effects={SECRET.name: _decided})
