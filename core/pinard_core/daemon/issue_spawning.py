"""Making an issue's session, and finding the issue that a `spawn` command names."""

import asyncio

from pinard_core.config import parcelles
from pinard_core.daemon import issue_changes, spawning
from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.issue_changes import Project
from pinard_core.model import issue_rules as rules
from pinard_core.model import issue_words as words
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.issues import Issue
from pinard_core.model.names import pick
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import clip


async def draft(
    daemon: Daemon,
    vigne: str,
    issue: Issue,
    task: str,
    *,
    started_by: str,
    origin: Origin,
    agent: str = "",
    model: str = "",
    parcelle: str = "",
    target: str = "",
) -> Session:
    loaded = await asyncio.to_thread(parcelles.load, daemon.vignoble, daemon.config.vignes)
    session = await spawning.draft(
        daemon,
        vigne,
        task,
        started_by=started_by,
        origin=origin,
        agent=agent,
        model=model,
        parcelle=parcelle or loaded.listing(vigne, issue.number) or rules.labelled_parcelle(issue),
        target=target or rules.labelled_target(issue),
    )
    return session.but(issue=issue.number, issue_url=issue.url)


async def spawn_for_issue(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> Session | None:
    """None if the command names no issue. Whoever names one vouches for it, whatever its labels."""
    if not (named := _named(daemon, command)):
        return None
    vigne, number, instructions = named
    project = Project(vigne, daemon.vigne(vigne).repo)
    if not (tracker := daemon.forges.tracker(vigne)):
        raise UsageError(f"{vigne} has no issue tracker to read #{number} from. Type the task itself.")
    issue = await spawning.promptly(tracker.issue(number), f"read issue #{number}")
    if not issue.open:
        raise Refused(f"Issue #{number} is closed. Reopen it first, or type the task itself.")
    session = await draft(
        daemon,
        vigne,
        issue,
        words.task(rules.fitted(issue), instructions),
        started_by=actor.name,
        origin=command.origin,
        agent=command.agent,
        model=command.model,
        parcelle=command.parcelle,
        target=command.target_branch,
    )
    # After the last await, so that the watcher cannot start one in between.
    if other := issue_changes.live_session(change, issue):
        raise Refused(f"Issue #{number} already has a session: {other.id}. Send it a message, or kill it.")
    record = project.record(change, number).but(version="")
    issue_changes.start(change, project, record, issue, session, command.attachments)
    return session


def _named(daemon: Daemon, command: Spawn) -> tuple[str, int, str] | None:
    """The vigne, the issue's number, and the rest of the task."""
    if (named := rules.reference(command.vigne)) and named.url:
        if not (numbers := _numbers_in(daemon, named.url)):
            raise UsageError(f"{clip(named.url, 200)} is not an issue of any project in vignes.yaml.")
        return *next(iter(numbers.items())), command.task.strip()
    vigne = pick("project", command.vigne, daemon.config.vignes)
    if command.issue is not None:
        return vigne, command.issue, command.task.strip()
    if not (named := rules.reference(command.task)):
        return None
    if named.number is not None:
        # Where there are no issues, "#1 priority is…" is a task like any other.
        return None if named.rest and not daemon.forges.tracker(vigne) else (vigne, named.number, named.rest)
    numbers = _numbers_in(daemon, named.url)
    if vigne in numbers:
        return vigne, numbers[vigne], named.rest
    if numbers and not named.rest:
        raise UsageError(f"That is an issue of {min(numbers)}, not of {vigne}. Type: spawn {named.url}")
    return None


def _numbers_in(daemon: Daemon, url: str) -> dict[str, int]:
    """By vigne: the issue that has that address."""
    vignes = [name for name, vigne in daemon.config.vignes.items() if vigne.repo.lower() in url.lower()]
    trackers = {vigne: tracker for vigne in vignes if (tracker := daemon.forges.tracker(vigne))}
    return {vigne: number for vigne, tracker in trackers.items() if (number := tracker.number_in(url))}
