"""Offers a follow-up task, and starts or files the one that a person chose."""

import asyncio
import logging
from functools import partial

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_record, reconcile, together
from pinard_core.features.asks.daemon.suggestions import open_suggestion
from pinard_core.features.follow_ups import model
from pinard_core.features.follow_ups.asks import FOLLOW_UP, SuggestedTask
from pinard_core.features.follow_ups.model import FollowUp
from pinard_core.features.plans.model import hold_key
from pinard_core.features.sessions.daemon import drafts, sessions
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import PinardError, Refused, Unavailable
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.store.change import Change
from pinard_core.system import disk_space

log = logging.getLogger(__name__)

_SECONDS = 60
_UNSURE = "The tracker's answer never came, so the issue may exist. Look there before you file it again."


def offer(daemon: Daemon, change: Change, source: Session, task: SuggestedTask, trouble: str = "") -> None:
    """Ask people about a task that the session's agent suggests."""
    can_file = _has_tracker(daemon, task.vigne)
    public = "This session is private. An issue shows these words to all who can read the tracker."
    parts = (
        Part(text=trouble),
        Part(text=task.text),
        Part(label="Why", text=task.why),
        Part(text=public if source.private and can_file else ""),
    )
    ask = open_suggestion(change, source, FOLLOW_UP, f"Follow this up in {task.vigne}?", parts, task)
    if not can_file:
        change.save(ask.but(without=("file",)))


def _has_tracker(daemon: Daemon, vigne: str) -> bool:
    try:
        return daemon.forges.tracker(vigne) is not None
    except PinardError:
        # The project has gone, or its tracker is set up wrongly, which the issues' watcher reports.
        return False


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    if decision.option != "ignore":
        chosen = FollowUp(id=ask.id, source=ask.session, by=decision.by, step="start")
        change.save(chosen.but(step="file") if decision.option == "file" else chosen)


async def _act_forever(daemon: Daemon) -> None:
    """Act on each choice in a task of its own, so that a slow tracker holds up no other."""
    await per_record(daemon.store, FollowUp, _is_due, partial(_act, daemon))


def _is_due(follow_up: FollowUp) -> bool | None:
    return follow_up.step not in ("started", "over") or None


async def _act(daemon: Daemon, follow_up: FollowUp) -> None:
    ask = daemon.store.get(Ask, follow_up.id)
    assert ask, "gc keeps an ask that a live record names"
    task = SuggestedTask.of(ask)
    try:
        if follow_up.step == "filing":
            raise Unavailable("Pinard was stopped at that moment.")
        async with asyncio.timeout(_SECONDS):
            await (_start if follow_up.step == "start" else _file)(daemon, follow_up, task)
    except Exception as error:
        if disk_space.ran_out(error):
            raise
        # Whatever a plugin raises: otherwise this choice would stop the daemon at each start.
        log.exception("The follow-up %s failed.", follow_up.id)
        with daemon.store.change() as change:
            change.save(follow_up.but(step="over"))
            trouble = daemon.redact(_trouble(follow_up, error))
            offer(daemon, change, change.session(follow_up.source), task, trouble)


def _trouble(follow_up: FollowUp, error: Exception) -> str:
    if follow_up.step == "start":
        return f"It could not start. {str(error) or 'There was no answer in time.'}"
    # A tracker cannot be asked whether it has an issue, so a request that may have arrived is never repeated.
    refused = isinstance(error, PinardError) and not isinstance(error, Unavailable)
    return f"It was not filed. {error}" if refused else _UNSURE


async def _start(daemon: Daemon, follow_up: FollowUp, task: SuggestedTask) -> None:
    source = daemon.store.session_named(follow_up.source)
    # It has a thread of its own. In the same project, it starts from where the source's work will land.
    options = SpawnOptions(follow_up.by, source.origin.but(thread="", message=""))
    if task.vigne == source.vigne:
        options = options._replace(parcelle=source.parcelle, target=source.target)
    draft = await drafts.draft(daemon, task.vigne, task.text, options)
    with daemon.store.change() as change:
        source = change.session(source.id)
        session = model.following(draft, source)
        drafts.start(change, session, conversation=model.background(task, source))
        change.save(follow_up.but(step="started", session=session.id))
        change.audit(follow_up.by, "daemon", "spawn", session.id, f"follows {source.id}: {session.title}")
        change.tell(session, Card(title=f"This follows up {source.id}, in {source.vigne}."))
        change.tell(source, Card(title=f"Its follow-up is {session.id}, in {session.vigne}."))


async def _file(daemon: Daemon, follow_up: FollowUp, task: SuggestedTask) -> None:
    if not (tracker := daemon.forges.tracker(task.vigne)):
        raise Refused(f"{task.vigne} has no issue tracker any more.")
    with daemon.store.change() as change:
        change.save(follow_up.but(step="filing"))
    # With no label or assignee, so that it starts no agent.
    issue = await tracker.create(headline(task.text, 120), model.issue_text(task, follow_up.by), [], "")
    with daemon.store.change() as change:
        change.save(follow_up.but(step="over"))
        change.audit(follow_up.by, "daemon", "create_issue", follow_up.source, issue.url)
        link = Part(style="markdown", text=f"<{issue.url}>")
        card = Card(
            title=f"Its follow-up is filed as issue {issue.name}.", parts=(link,) if issue.url else ()
        )
        change.tell(change.session(follow_up.source), card)


def _settle(daemon: Daemon, change: Change) -> None:
    """Let a follow-up go whose source has finished its turn with nothing to merge."""
    for follow_up in change.live(FollowUp).values():
        if follow_up.step == "started" and not model.in_turn(source := change.session(follow_up.source)):
            change.save(follow_up.but(step="over"))
            # Once it has ended, `not_merged` asks a person.
            if not (source.ended or model.has_unmerged_work(source)):
                sessions.release(change, follow_up.session, hold_key(source.id))


DUTY = Duty(
    together(_act_forever, reconcile(_settle, lambda record: isinstance(record, Session | FollowUp))),
    effects={FOLLOW_UP.name: _decided},
)
