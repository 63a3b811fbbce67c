"""The conductors' tools that touch issues. Unlike a person, a conductor vouches for nothing by naming it."""

import asyncio
from functools import partial

from pinard_core.agent_side.conductor_tools import NewIssue, ReadIssue, Start
from pinard_core.config.trackers import tracked
from pinard_core.config_files import parcelles
from pinard_core.features.conductors.daemon.call import ToolCall
from pinard_core.features.conductors.model.authority import SURFACE
from pinard_core.features.issues import views as issue_words
from pinard_core.features.issues.model import rules
from pinard_core.features.issues.views import reading
from pinard_core.features.people.daemon import trust
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.issues import Issue, IssueHistory
from pinard_core.model.names import pick
from pinard_core.model.sessions import Origin, Session
from pinard_core.plugins.protocols.tracker import Tracker
from pinard_core.store.change import Change


def _tracker(call: ToolCall, name: str) -> tuple[str, Tracker]:
    vigne = pick("project", name, call.daemon.config.vignes)
    if not (tracker := call.daemon.forges.tracker(vigne)):
        raise UsageError(f"{vigne} has no issue tracker.")
    return vigne, tracker


async def _fetch(call: ToolCall, name: str, number: int) -> tuple[str, Issue, IssueHistory]:
    vigne, tracker = _tracker(call, name)
    # In this order, so that the history covers every edit of the text.
    issue, history = await tracker.issue(number), await tracker.history(number)
    loaded = await asyncio.to_thread(parcelles.load, call.daemon.vignoble, call.daemon.config.vignes)
    parcelle = loaded.listing(vigne, number) or rules.labelled_parcelle(issue) or vigne
    with call.checking(issue.name):
        call.authority.check_parcelle(parcelle, f"Issue {issue.name}")
    return vigne, issue, history


async def read(call: ToolCall, wanted: ReadIssue) -> str:
    vigne, issue, history = await _fetch(call, wanted.vigne, wanted.number)
    return reading(issue, history, partial(trust.trusted_on_tracker, call.daemon.config, vigne), "")


async def create(call: ToolCall, new: NewIssue) -> str:
    unsure = "You have tried that already, and the issue may exist. Ask a person to look in the tracker."
    return await call.once(partial(_create, call, new), unsure=unsure)


async def _create(call: ToolCall, new: NewIssue) -> str:
    _, tracker = _tracker(call, new.vigne)
    call.spend("messages")
    labels = [f"parcelle:{parcelle}"] if (parcelle := call.authority.confined_to) else []
    issue = await tracker.create(" ".join(new.title.split()), new.description, labels, "")
    with call.daemon.store.change() as change:
        call.audit(change, issue.url, issue.title)
    return f"Created issue {issue.name}: {issue.url}"


async def _vouched_task(call: ToolCall, start: Start, number: int) -> str:
    config = call.daemon.config
    vigne, issue, history = await _fetch(call, start.vigne, number)
    with call.checking(issue.name):
        if not rules.vouched(issue, history, partial(trust.trusted_on_tracker, config, vigne)):
            raise Refused(
                f"No operator vouches for the text of issue {issue.name}. Ask a person to spawn it."
            )
    return issue_words.task(rules.fitted(issue), start.task, apart=tracked(config.vigne(vigne)).apart)


async def spawn(call: ToolCall, start: Start) -> str:
    parcelle = start.parcelle or call.authority.confined_to
    with call.checking(parcelle):
        call.authority.check_parcelle(parcelle, f"'{parcelle}'")
    vouched = await _vouched_task(call, start, start.issue) if start.issue else ""

    def check(change: Change) -> None:
        """The task may have named an issue, or the issue may have been edited since it was read."""
        for new in change.records.values():
            if isinstance(new, Session) and new.issue is not None and new.task != vouched:
                raise Refused("To work on an issue, give its number as `issue`, one issue at a time.")

    after = [call.session(name).id for name in start.after]
    fields = start.model_dump(exclude={"parcelle", "after"})
    command = call.command(Spawn, origin=Origin(surface=SURFACE), parcelle=parcelle, after=after, **fields)
    return (await call.give(command, "spawns", check)).text
