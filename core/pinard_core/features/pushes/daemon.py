"""Sees each push that failed, or is held for a secret, through to the agent, another try or a person."""

from datetime import datetime

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.pushes import model as pushes
from pinard_core.features.pushes.asks import PUSH_FAILED, SECRET, FailedPush, HeldCommits
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.forge import HELD
from pinard_core.model.messages import PUSH, InboxMessage
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def _look(daemon: Daemon, change: Change) -> datetime | None:
    times = []
    for session in change.live(Session).values():
        if not (due := pushes.next_step(session)):
            continue
        step, when = due
        if branch := _new_name(daemon, session):
            _push(change, session)
            sessions.redirect(change, session, change.session(session.id).but(branch=branch))
        elif open_asks(change, PUSH_FAILED, session.id):
            continue
        elif when > change.now:
            times.append(when)
        elif step == "tell":
            _tell(change, session)
        elif step == "retry":
            tries = session.push_tries
            _push(change, session.but(push_tries=tries.but(retries=tries.retries + 1)))
        else:
            _ask(change, session)
    return min(times, default=None)


def _new_name(daemon: Daemon, session: Session) -> str:
    """Its name on the forge under a `branch_prefix` that has changed, if it was refused from the start."""
    vigne, work = daemon.config.vignes.get(session.vigne), session.work
    if not vigne or work.push_problem != "refused" or work.head or session.merge_request or session.adopted:
        return ""
    return "" if (branch := vigne.branch_of(session.id)) == session.branch else branch


def _send(change: Change, session: Session, message: InboxMessage) -> None:
    change.send(session, message)
    sessions.save(change, session.but(push_tries=session.push_tries.but(pending=True)))


def _push(change: Change, session: Session, sender: str = "pinard", commits: str = "") -> None:
    _send(change, session, InboxMessage(type=PUSH, message="Push again.", sender=sender, commit=commits))


def _tell(change: Change, session: Session, sender: str = "pinard") -> None:
    tries = session.push_tries
    told = tries.but(told=tuple(dict.fromkeys((*tries.told, session.work.push_problem))))
    message = InboxMessage(type=PUSH_FAILED.name, message=pushes.failure_message(session.work), sender=sender)
    _send(change, session.but(push_tries=told), message)


def _ask(change: Change, session: Session) -> None:
    work = session.work
    details = FailedPush(error=digest(work.push_error), dropped=work.dropped)
    ask = open_ask(change, session, PUSH_FAILED, pushes.TITLE, pushes.failure_parts(session), details)
    if work.dropped:
        change.save(ask.but(variants={pushes.OVERWRITE: "Push anyway"}))


def _failure_decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    if decision.option == "send":
        _tell(change, session, decision.by)
    else:
        dropped = FailedPush.of(ask).dropped if decision.option == pushes.OVERWRITE else ()
        _push(change, session, decision.by, " ".join(dropped))


def ask_about_secrets(change: Change, session: Session) -> None:
    """Ask once, when the agent has come to rest. Until then, a queued message may still settle it."""
    found = session.work.leaks
    if found and not open_asks(change, SECRET, session.id):
        open_ask(
            change,
            session,
            SECRET,
            HELD,
            pushes.secret_parts(found),
            HeldCommits(commits=pushes.commits_of(found)),
        )


def _secret_decided(change: Change, ask: Ask, decision: Decision) -> None:
    session = change.session(ask.session)
    if decision.option == "push":
        order = InboxMessage(type=PUSH, message="Push anyway.", commit=HeldCommits.of(ask).commits)
    else:
        order = InboxMessage(type=SECRET.name, message=pushes.secret_message(session.work.leaks))
    change.send(session, order.but(sender=decision.by))


DUTY = Duty(
    reconcile(_look, lambda record: isinstance(record, Session) and record.work.push_error),
    effects={PUSH_FAILED.name: _failure_decided, SECRET.name: _secret_decided},
)
