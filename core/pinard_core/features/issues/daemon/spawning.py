"""Making an issue's session, and those of the issues that a `spawn` command names."""

import asyncio
from functools import partial
from typing import NamedTuple

from pinard_core.config.trackers import tracked
from pinard_core.config_files import parcelles
from pinard_core.daemon.context import Daemon
from pinard_core.features.issues import views as words
from pinard_core.features.issues.daemon import changes
from pinard_core.features.issues.daemon.changes import Project
from pinard_core.features.issues.model import rules
from pinard_core.features.issues.model.references import Listing, Reference, check_count, is_address, listed
from pinard_core.features.plans.daemon import prerequisites
from pinard_core.features.plans.model import waiting
from pinard_core.features.sessions.daemon import drafts
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.model.issues import Issue
from pinard_core.model.names import pick
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import clip
from pinard_core.store.change import Change


class Outcome(NamedTuple):
    # The issue, as it was typed.
    word: str
    result: Session | PinardError


async def draft(
    daemon: Daemon,
    vigne: str,
    issue: Issue,
    options: SpawnOptions,
    more: str = "",
    shown: Issue | None = None,
) -> Session:
    """Draft an issue's session, with `more` instructions. Accepted text, `shown`, replaces the issue's."""
    apart = tracked(daemon.vigne(vigne)).apart
    loaded = await asyncio.to_thread(parcelles.load, daemon.vignoble, daemon.config.vignes)
    options = options._replace(
        parcelle=options.parcelle or loaded.listing(vigne, issue.number) or rules.labelled_parcelle(issue),
        target=options.target or rules.labelled_target(issue),
    )
    task = words.task(shown or rules.fitted(issue), more, apart=apart)
    session = await drafts.draft(daemon, vigne, task, options)
    return session.but(issue=issue.number, issue_url=issue.url, issue_apart=apart)


async def spawn_for_issues(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> list[Outcome]:
    """Start each issue that the command names, if any. Naming one vouches for it, whatever its labels."""
    vigne, (references, instructions) = _named(daemon, command)
    check_count(references)

    async def prepare(reference: Reference) -> tuple[Issue, Session] | PinardError:
        try:
            issue = await _read(daemon, vigne, reference)
            session = await draft(daemon, vigne, issue, SpawnOptions.of(command, actor), instructions)
            return issue, waiting(session, prerequisites.named(daemon, command))
        except PinardError as error:
            return error

    def start(issue: Issue, session: Session) -> Session | PinardError:
        if other := changes.live_session(change, issue):
            return Refused(_in_hand(issue, other, command.origin))
        project = Project(vigne, tracked(daemon.vigne(vigne)))
        record = project.record(change, issue.number).but(version="")
        # Slots go by this, so the issues start in the order typed.
        session = session.but(queued_at=utc_now(), private=command.private)
        # A thread has room for one session.
        session = session.but(threading=command.threading) if len(references) == 1 else session
        changes.start(change, project, record, issue, session, command.attachments, command.conversation)
        return session

    prepared = await asyncio.gather(*map(prepare, references))
    # After the last await, so that the watcher cannot start one in between.
    return [
        Outcome(reference.word, one if isinstance(one, PinardError) else start(*one))
        for reference, one in zip(references, prepared, strict=True)
    ]


def _in_hand(issue: Issue, session: Session, origin: Origin) -> str:
    link = session.threads.get(origin.surface) or next(filter(None, session.threads.values()), "")
    advice = f"Reply in its thread, or kill it: {link}" if link else "Send it a message, or kill it."
    return f"Issue {issue.name} already has a session: {session.id}. {advice}"


async def _read(daemon: Daemon, vigne: str, reference: Reference) -> Issue:
    word, number = clip(reference.word, 200), reference.number
    if number is None:
        if owner := _owner(daemon, reference.word):
            raise UsageError(f"That is an issue of {owner}, not of {vigne}. Type: spawn {owner} {word}")
        raise UsageError(f"{word} is not an issue of {vigne}.")
    if not (tracker := daemon.forges.tracker(vigne)):
        raise UsageError(f"{vigne} has no issue tracker to read {word} from. Type the task itself.")
    issue = await drafts.with_deadline(tracker.issue(number), f"read issue {word}")
    if not issue.open:
        raise Refused(f"Issue {issue.name} is closed. Reopen it first, or type the task itself.")
    return issue


def _named(daemon: Daemon, command: Spawn) -> tuple[str, Listing]:
    vigne, task = command.vigne, command.task
    if is_address(vigne):
        address = vigne.strip().strip("<>.,:;")
        if not (vigne := _owner(daemon, address)):
            raise UsageError(f"{clip(address, 200)} is not an issue of any project in vignes.yaml.")
        task = f"{address} {task}"
    elif command.issue is not None:
        only = Reference(f"#{command.issue}", command.issue)
        return pick("project", vigne, daemon.config.vignes), Listing([only], task.strip())
    vigne = pick("project", vigne, daemon.config.vignes)

    def astray(word: str) -> bool:
        return bool(_owner(daemon, word)) or (tracked(daemon.vigne(vigne)).apart and not is_address(word))

    listing = listed(task, partial(_number_in, daemon, vigne), astray)
    # Where there are no issues, "#1 priority is…" is a task like any other.
    if listing.issues and listing.rest and not daemon.forges.tracker(vigne):
        return vigne, Listing([], task)
    return vigne, listing


def _number_in(daemon: Daemon, vigne: str, word: str) -> int | None:
    # The name is looked for first, so that no tracker is loaded for a word that cannot be its own.
    if tracked(daemon.vigne(vigne)).project.lower() not in word.lower():
        return None
    tracker = daemon.forges.tracker(vigne)
    return tracker.number_in(word) if tracker else None


def _owner(daemon: Daemon, word: str) -> str:
    """The first vigne that has an issue by that address or key."""
    return next((vigne for vigne in daemon.config.vignes if _number_in(daemon, vigne, word)), "")
