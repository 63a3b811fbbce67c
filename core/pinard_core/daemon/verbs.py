"""What the commands about sessions do."""

import secrets

from pinard_core.daemon import sessions
from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.model.commands import Commit, Kill, Restore, Result, SessionCommand, Spawn, Wake
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.lifecycle import Trigger, allows
from pinard_core.model.limits import check_message
from pinard_core.model.messages import InboxMessage
from pinard_core.model.names import check_name, containing, pick, pick_by_part
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Runtime, Session


async def spawn(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> Result:
    config = daemon.config
    name = pick("project", command.vigne, config.vignes)
    vigne = config.vignes[name]
    if not command.task.strip():
        raise UsageError(f"What should the agent do? Type the task after the project: spawn {name} TASK")
    check_message(command.task)
    parcelle = check_name("parcelle", command.parcelle or name)
    agent = await daemon.host.choose_agent(command.agent or vigne.agent, config.agents)
    push_url = await daemon.forges.scm(name).push_url()

    while change.get(Session, id := f"{parcelle}--{name}-{secrets.token_hex(3)}"):
        pass
    session = Session(
        id=id,
        vignoble=daemon.vignoble.name,
        parcelle=parcelle,
        vigne=name,
        task=command.task,
        agent=agent,
        branch=f"pinard/{id}",
        target=vigne.default_branch,
        workspace=str(daemon.vignoble.workspaces(vigne.path) / id),
        push_url=push_url,
        started_by=actor.name,
        origin=command.origin,
        created_at=change.now,
        since=change.now,
        queued_at=change.now,
    )
    ahead = sum(other.runtime is not Runtime.STOPPED for other in change.live(Session).values())
    change.save(session)
    change.send(
        session,
        InboxMessage(
            message=command.task, sender=actor.name, origin=command.origin, attachments=command.attachments
        ),
    )
    if ahead >= config.max_workers:
        return Result(
            text=f"{id} is queued until one of the {config.max_workers} workers is free.", session=id
        )
    return Result(text=f"Starting {id}.", session=id)


async def kill(daemon: Daemon, change: Change, command: Kill, actor: Actor) -> Result:
    session = _named(daemon, change, command)
    if session.ended:
        return Result(text=f"{session.id} has already ended.", session=session.id)
    sessions.end(change, session, "killed")
    return Result(text=f"Stopping {session.id}. Its work is saved first.", session=session.id)


async def restore(daemon: Daemon, change: Change, command: Restore, actor: Actor) -> Result:
    session = _named(daemon, change, command)
    if session.runtime is Runtime.STOPPING:
        raise Refused(f"{session.id} is still stopping. Try again in a moment.")
    if not allows(session, Trigger.RESTORE):
        raise Refused(f"{session.id} has not ended, so there is nothing to restore. Send it a message.")
    daemon.vigne(session.vigne)
    request = session.merge_request
    # Its card was closed when it ended, and an approval given before then has lapsed.
    fresh = request.but(asked="", approval=None) if request and session.ended else request
    if fresh and fresh.tripped and session.ended:
        fresh = fresh.but(tripped=False, failures=0)
    sessions.move(change, session.but(merge_request=fresh), Trigger.RESTORE)
    return Result(text=f"Restoring {session.id}.", session=session.id)


async def wake(daemon: Daemon, change: Change, command: Wake, actor: Actor) -> Result:
    session = _live(daemon, change, command).but(wanted_awake=True)
    if allows(session, Trigger.WAKE):
        sessions.move(change, session, Trigger.WAKE)
    else:
        sessions.save(change, session)
    return Result(text=f"Resuming {session.id}.", session=session.id)


async def commit(daemon: Daemon, change: Change, command: Commit, actor: Actor) -> Result:
    session = _live(daemon, change, command)
    change.send(session, InboxMessage(type="commit", message=session.title, sender=actor.name))
    return Result(text=f"Asked {session.id} to commit its changes.", session=session.id)


def _named(daemon: Daemon, change: Change, command: SessionCommand) -> Session:
    live = change.live(Session)
    ended = () if containing(command.session, live) else daemon.store.ended_ids(Session)
    return change.session(pick_by_part("session", command.session, live, ended))


def _live(daemon: Daemon, change: Change, command: SessionCommand) -> Session:
    session = _named(daemon, change, command)
    if session.ended or session.ending:
        raise Refused(f"{session.id} has ended. Bring it back first: restore {session.id}")
    return session
