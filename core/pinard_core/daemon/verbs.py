"""What the commands about sessions do."""

from pinard_core.daemon import issues, naming, prerequisites, sessions, spawning
from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.daemon.issue_spawning import Outcome
from pinard_core.model.commands import Commit, Kill, Restore, Result, Spawn, Wake
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.model.lifecycle import Trigger, allows
from pinard_core.model.messages import InboxMessage
from pinard_core.model.placement import slots_of
from pinard_core.model.prerequisites import waiting
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Runtime, Session
from pinard_core.model.slots import competes
from pinard_core.model.text import clip


async def spawn(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> Result:
    ahead = sum(map(competes, change.live(Session).values()))
    outcomes = await issues.spawn_for_issues(daemon, change, command, actor)
    outcomes = outcomes or [Outcome("", await _spawn_for_task(daemon, change, command, actor))]
    most = sum(slots_of(daemon.host.links.machines, daemon.config.max_workers).values())
    started, lines = list[str](), []
    for word, result in outcomes:
        if isinstance(result, PinardError):
            text = f"Not started. {result}" if len(outcomes) > 1 else str(result)
        else:
            ahead += competes(result)
            text = _prospect(result, ahead, most)
            started.append(result.id)
        lines.append(f"{clip(word, 200)}: {text}" if len(outcomes) > 1 else text)
    if not started:
        mistyped = all(isinstance(result, UsageError) for _, result in outcomes)
        raise (UsageError if mistyped else Refused)("\n".join(lines))
    return Result(text="\n".join(lines), session=started[0], more_sessions=tuple(started[1:]))


def _prospect(session: Session, place: int, most: int) -> str:
    if session.holds:
        return _waiting(session)
    if place > most:
        return f"{session.id} is queued until one of the {most} workers is free."
    return f"Starting {session.id}."


def _waiting(session: Session) -> str:
    return " ".join((f"{session.id} is waiting.", *session.holds.values()))


async def _spawn_for_task(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> Session:
    session = await spawning.draft(
        daemon,
        command.vigne,
        command.task,
        started_by=actor.name,
        origin=command.origin,
        agent=command.agent,
        model=command.model,
        parcelle=command.parcelle,
        target=command.target_branch,
    )
    if not command.task.strip():
        raise UsageError(f"What should the agent do? Type: spawn {session.vigne} TASK")
    session = waiting(session, prerequisites.named(daemon, change, command))
    spawning.start(change, session, command.attachments)
    return session


async def kill(daemon: Daemon, change: Change, command: Kill, actor: Actor) -> Result:
    session = naming.named(daemon, change, command)
    if session.ended:
        return Result(text=f"{session.id} has already ended.", session=session.id)
    sessions.end(change, session, "killed")
    return Result(text=f"Stopping {session.id}. Its work is saved first.", session=session.id)


async def restore(daemon: Daemon, change: Change, command: Restore, actor: Actor) -> Result:
    session = naming.named(daemon, change, command)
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
    session = naming.live(daemon, change, command)
    if session.holds:
        raise Refused(_waiting(session))
    sessions.wake(change, session)
    return Result(text=f"Resuming {session.id}.", session=session.id)


async def commit(daemon: Daemon, change: Change, command: Commit, actor: Actor) -> Result:
    session = naming.live(daemon, change, command)
    change.send(session, InboxMessage(type="commit", message=session.title, sender=actor.name))
    return Result(text=f"Asked {session.id} to commit its changes.", session=session.id)


DUTY = Duty(verbs={"spawn": spawn, "kill": kill, "restore": restore, "wake": wake, "commit": commit})
