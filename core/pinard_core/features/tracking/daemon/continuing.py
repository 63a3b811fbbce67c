"""`spawn PROJECT !5 TASK`: the task goes to the merge request's session, which is made if there is none."""

from collections.abc import Awaitable, Callable

from pinard_core.daemon.context import Daemon
from pinard_core.features.merges.model.merge_state import is_watched
from pinard_core.features.people.daemon import trust
from pinard_core.features.sessions.daemon import drafts
from pinard_core.features.sessions.daemon.verbs import held_words
from pinard_core.features.tracking import model as tracking
from pinard_core.features.tracking import references, views
from pinard_core.features.tracking.model import Adoption
from pinard_core.model.cards import Card, Part
from pinard_core.model.chats import chats
from pinard_core.model.commands import Result, Spawn
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.forge import MergeRequest, Snapshot
from pinard_core.model.limits import QUEUED_MESSAGES, check_message
from pinard_core.model.messages import InboxMessage
from pinard_core.model.names import digest
from pinard_core.model.roles import Actor, Role
from pinard_core.model.sessions import CONDUCTOR_SURFACE, Session
from pinard_core.plugins.protocols.scm import overview
from pinard_core.store.change import Change

# Saves a new session with its first message, as for any task.
Start = Callable[[Daemon, Change, Spawn, Actor], Awaitable[Session]]


def tracker_of(daemon: Daemon, vigne: str, number: int) -> Session | None:
    """The session that looks after that merge request."""
    live = daemon.store.live(Session).values()
    return next((s for s in live if tracking.carries(s, vigne, number) and is_watched(s)), None)


async def spawn(daemon: Daemon, change: Change, command: Spawn, actor: Actor, start: Start) -> Result | None:
    """Continue the merge request that the command names. None if it names none."""
    repos = {name: vigne.repo for name, vigne in daemon.config.vignes.items()}
    if command.issue is not None or not (named := references.named(command.vigne, command.task, repos)):
        return None
    vigne, number = named.vigne, named.number
    if not named.task:
        raise UsageError(f"What should the agent do on !{number}? Type: spawn {vigne} !{number} TASK")
    check_message(named.task)
    command = command.but(vigne=vigne, task=named.task)
    if session := tracker_of(daemon, vigne, number):
        seen = session.request.seen
    else:
        # Other commands wait behind this one, so the rest is read apart, while the new session is held.
        seen = await drafts.with_deadline(overview(daemon.forges.scm(vigne), number), f"read !{number}")
    named.check_server(seen.url)
    if seen.state != "open":
        raise Refused(f"!{number} is {seen.state}. For new work, begin the task with other words.")
    if command.target_branch not in ("", seen.target):
        raise UsageError(f"!{number} merges into {seen.target}. Leave out --target-branch.")
    if session:
        return await _pass_on(daemon, change, command, actor, session, number)
    default_branch = daemon.vigne(vigne).default_branch
    tracking.check_pushable(seen, default_branch)
    if session := tracking.owner(change.live(Session).values(), vigne, seen.branch):
        tracking.given(session, MergeRequest(seen=seen), default_branch)
        result = await _pass_on(daemon, change, command, actor, session, number)
    else:
        result = await _start(daemon, change, command, actor, seen, start)
    adoption = Adoption(
        id=digest(command.id),
        vigne=vigne,
        number=number,
        session=result.session,
        by=actor.name,
        origin=command.origin,
        continues=True,
    )
    change.save(adoption)
    return result


async def _start(
    daemon: Daemon, change: Change, command: Spawn, actor: Actor, seen: Snapshot, start: Start
) -> Result:
    trusted = trust.trusted(daemon.config, command.vigne, seen.author)
    material = _joined(command.conversation, daemon.redact(views.background(seen, trusted=trusted)))
    draft = await start(daemon, change, command.but(target_branch=seen.target, conversation=material), actor)
    session = tracking.given(draft, MergeRequest(seen=seen), daemon.vigne(command.vigne).default_branch)
    holds = session.holds | {tracking.READING: f"Reading !{seen.number} from the forge."}
    change.save(session.but(merge_request=None, holds=holds))
    text = held_words(draft) if draft.holds else f"Starting {session.id} on !{seen.number}."
    if not trusted:
        change.tell(session, Card(tone="attention", parts=(Part(text=views.withheld(seen)),)))
        text += f" {views.withheld(seen)}"
    return Result(text=text, session=session.id)


async def _pass_on(
    daemon: Daemon, change: Change, command: Spawn, actor: Actor, session: Session, number: int
) -> Result:
    check_privacy(command, actor, session, number)
    has_it = f"{session.id} already looks after !{number}"
    if command.after:
        raise Refused(f"{has_it}, and a message for it cannot wait. Leave out --after.")
    if command.also_reads or command.plan_first:
        raise Refused(f"{has_it}, and --plan and --with are only for a new session.")
    if await daemon.bus.queued(session.address) >= QUEUED_MESSAGES:
        raise Refused(f"{has_it}, and has {QUEUED_MESSAGES} messages waiting, which is the limit.")
    message = InboxMessage(
        id=command.id,
        message=_joined(command.task, command.conversation),
        sender=actor.name,
        origin=command.origin,
        attachments=command.attachments,
    )
    change.send(session, message)
    lines = [f"{has_it}.", "The task has gone to it."]
    if command.agent not in ("", session.agent) or command.model not in ("", session.model):
        lines.append(f"Its agent stays {session.driver}. To change that, use handoff.")
    if command.parcelle not in ("", session.parcelle):
        lines.append(f"It stays in the workstream {session.parcelle}.")
    return Result(text="\n".join(lines), session=session.id)


def check_privacy(command: Spawn, actor: Actor, session: Session, number: int) -> None:
    """Refuse to join a private place to a wider one: a session's thread shows all that it is told."""
    here, there = command.origin, session.origin
    # Only the bot can vouch for a place. A laptop could name any.
    in_chat = actor.speaker.surface in chats()
    same_place = in_chat and (here.surface, here.channel) == (there.surface, there.channel)
    if session.private and same_place and there.thread in ("", here.thread):
        return
    if command.private:
        raise Refused(f"!{number} already has a session, which others can see. Reply in its thread.")
    admin = actor.may(Role.ADMIN) and not in_chat and actor.speaker.surface != CONDUCTOR_SURFACE
    if session.private and not (admin or actor.name == session.started_by):
        raise Refused(f"!{number} already has a session, which {session.started_by} started in private.")


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
