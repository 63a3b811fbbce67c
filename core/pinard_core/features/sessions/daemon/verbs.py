"""What the commands about sessions do, and the buttons that kill one or start it again."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.features.asks.daemon.asks import open_asks
from pinard_core.features.sessions.asks import SESSION_FAILED, SESSION_LOST
from pinard_core.features.sessions.daemon import sessions
from pinard_core.features.sessions.model import Compact
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.commands import Commit, Kill, Restore, Result, Wake
from pinard_core.model.errors import Refused
from pinard_core.model.events import Decided
from pinard_core.model.lifecycle import Trigger, allows
from pinard_core.model.messages import COMPACT, InboxMessage
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Runtime, Session
from pinard_core.store.change import Change
from pinard_core.system.service import woken


def held_words(session: Session) -> str:
    return " ".join((f"{session.id} is waiting.", *session.holds.values()))


async def kill(daemon: Daemon, change: Change, command: Kill, actor: Actor) -> Result:
    session = daemon.store.session_named(command.session)
    if session.ended:
        return Result(text=f"{session.id} has already ended.", session=session.id)
    change.emit(session, Decided(outcome=f"Killed by {actor.name} ({actor.speaker.surface}).", tone="bad"))
    sessions.end(change, session, "killed")
    return Result(text=f"Stopping {session.id}. Its work is saved first.", session=session.id)


async def restore(daemon: Daemon, change: Change, command: Restore, actor: Actor) -> Result:
    session = daemon.store.session_named(command.session)
    if session.runtime is Runtime.STOPPING:
        raise Refused(f"{session.id} is still stopping. Try again in a moment.")
    if not allows(session, Trigger.RESTORE):
        raise Refused(f"{session.id} has not ended, so there is nothing to restore. Send it a message.")
    if not session.conducts:
        daemon.vigne(session.vigne)
    request = session.merge_request
    # Its card was closed when it ended, and an approval given before then has lapsed.
    fresh = request.but(asked="", approval=None) if request and session.ended else request
    if fresh and fresh.tripped and session.ended:
        fresh = fresh.but(tripped=False, failures=0)
    sessions.move(change, session.but(merge_request=fresh), Trigger.RESTORE)
    return Result(text=f"Restoring {session.id}.", session=session.id)


async def wake(daemon: Daemon, change: Change, command: Wake, actor: Actor) -> Result:
    session = sessions.live(daemon, command)
    if session.holds:
        raise Refused(held_words(session))
    sessions.wake(change, session)
    return Result(text=f"Resuming {session.id}.", session=session.id)


async def commit(daemon: Daemon, change: Change, command: Commit, actor: Actor) -> Result:
    session = sessions.live(daemon, command)
    message = command.text.strip(' "“”')
    change.send(session, InboxMessage(type="commit", message=message, sender=actor.name))
    return Result(text=f"Asked {session.id} to commit its changes.", session=session.id)


async def compact(daemon: Daemon, change: Change, command: Compact, actor: Actor) -> Result:
    session = sessions.live(daemon, command)
    change.send(session, InboxMessage(type=COMPACT, message="", sender=actor.name))
    return Result(text=f"Compacting the conversation of {session.id}.", session=session.id)


def _kill_clicked(change: Change, ask: Ask, decision: Decision) -> None:
    sessions.end(change, change.session(ask.session), "killed")


async def _retry_on_reload(daemon: Daemon) -> None:
    """Start a session that could not start again, when its vigne's settings change."""
    reloaded = changes_to(daemon)
    while True:
        before = daemon.config.vignes
        await woken(reloaded, None)
        with daemon.store.change() as change:
            for ask in open_asks(change, SESSION_FAILED):
                if daemon.config.vignes.get(ask.vigne) != before.get(ask.vigne):
                    sessions.wake(change, change.session(ask.session))


def _retry(change: Change, ask: Ask, decision: Decision) -> None:
    sessions.wake(change, change.session(ask.session))


DUTY = Duty(
    _retry_on_reload,
    verbs={"kill": kill, "restore": restore, "wake": wake, "commit": commit, "compact": compact},
    effects={SESSION_FAILED.name: _retry, SESSION_LOST.name: _retry},
    option_effects={"kill": _kill_clicked},
)
