"""Changes to an issue's record, with the asks, events and writes to the tracker that go with them."""

from collections.abc import Sequence
from typing import NamedTuple

from pinard_core.config.schema import Config
from pinard_core.config.trackers import Tracked
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.issues import views as words
from pinard_core.features.issues.asks import BACKLOG
from pinard_core.features.issues.model import rules
from pinard_core.features.issues.model.rules import WatchedIssue
from pinard_core.features.people.asks import UNTRUSTED_INPUT, HeldText
from pinard_core.features.people.daemon import trust
from pinard_core.features.sessions.daemon import drafts, sessions
from pinard_core.model.asks import Ask, Decision, Details
from pinard_core.model.cards import Card, Part
from pinard_core.model.issues import Comment, Issue
from pinard_core.model.messages import Attachment, InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change, Records


class Project(NamedTuple):
    vigne: str
    place: Tracked

    def record(self, records: Records, number: int) -> WatchedIssue:
        new = WatchedIssue.new(self.place.key, number)
        return records.get(WatchedIssue, new.id) or new


def live_session(records: Records, issue: Issue) -> Session | None:
    live = (session for session in records.live(Session).values() if not session.ending)
    return next((s for s in live if (s.issue, s.issue_url) == (issue.number, issue.url)), None)


def save(change: Change, record: WatchedIssue, why: str = "") -> None:
    """Save a record, with the waiting label to match. An ask that no issue waits for closes with `why`."""
    before = change.get(WatchedIssue, record.id)
    asked = record.status == "asked"
    if asked != (before is not None and before.status == "asked"):
        record = _label(record, rules.AWAITING, asked)
    change.save(record)
    ask = change.get(Ask, before.ask) if before and before.ask not in ("", record.ask) else None
    if ask and not ask.ended and all(other.ask != ask.id for other in change.live(WatchedIssue).values()):
        change.save(ask.but(outcome=why))


def announce(change: Change, project: Project, record: WatchedIssue, issue: Issue) -> WatchedIssue:
    event = words.NewIssue(
        project=project.vigne,
        repo=project.place.project,
        iid=issue.number,
        **rules.fitted(issue).model_dump(include={"title", "description", "labels", "url", "author"}),
        blocked=rules.held_back(issue),
        spawned=record.status == "spawned",
    )
    change.publish(change.subjects.issues("new"), event)
    return record.but(announced=True)


def start(
    change: Change,
    project: Project,
    record: WatchedIssue,
    issue: Issue,
    session: Session,
    attachments: tuple[Attachment, ...] = (),
    conversation: str = "",
) -> None:
    drafts.start(change, session, attachments, conversation)
    discarded = rules.has_label(issue, rules.DISCARDED)
    record = rules.cleared(record).but(status="spawned", session=session.id, discarded=discarded)
    record = record.but(following=session.issue_apart)
    if rules.has_label(issue, rules.AWAITING):
        record = _label(record, rules.AWAITING, False)
    record = announce(change, project, _label(record, rules.IN_PROGRESS, True), issue)
    save(change, record, f"No longer needed: {session.id} was started.")


def ask(change: Change, project: Project, record: WatchedIssue, issue: Issue) -> None:
    shown = rules.fitted(issue)
    title, parts = words.held_title(project.vigne, shown), words.held_parts(shown)
    opened = open_ask(
        change, None, UNTRUSTED_INPUT, title, parts, HeldText(vigne=project.vigne, issue=record.id)
    )
    if record.status != "asked":
        record = record.but(notes=record.notes | {f"{record.id}-held": words.HELD_NOTE})
    save(change, record.but(status="asked", ask=opened.id, shown=shown), "Outdated: the issue was edited.")


def ask_for_all(
    change: Change, project: Project, backlog: Sequence[tuple[WatchedIssue, Issue]], most: int
) -> None:
    vigne, issues = project.vigne, [issue for _, issue in backlog]
    title, parts = words.backlog_title(vigne, issues), words.backlog_parts(vigne, issues, most)
    opened = open_ask(change, None, BACKLOG, title, parts, Details(vigne=vigne))
    for record, issue in backlog:
        held = record.but(status="backlog", ask=opened.id, assigned=True, version=issue.version)
        save(change, held if held.announced else announce(change, project, held, issue))


def reset(change: Change, record: WatchedIssue, issue: Issue) -> None:
    """Start an issue afresh. Its session ends, so that the one after the label's removal is the only one."""
    why = f"The issue was labelled {rules.DISCARDED}."
    if session := live_session(change, issue):
        change.tell(session, Card(title=why, parts=(Part(text="Remove the label to start afresh."),)))
        sessions.end(change, session, "killed")
    if record.status == "spawned":
        record = _label(record, rules.IN_PROGRESS, False)
    save(change, rules.cleared(record), why)


def hear(
    change: Change, config: Config, project: Project, issue: Issue, comments: Sequence[Comment], account: str
) -> None:
    record, session = project.record(change, issue.number), live_session(change, issue)
    facts = {"project": project.vigne, "repo": project.place.project, "iid": issue.number}
    for comment in rules.news(record, comments, account):
        text = rules.clipped(comment.body)
        event = words.IssueComment.model_validate(facts | {"message": text, "author": comment.author})
        change.publish(change.subjects.issues("comment"), event)
        if not session or not rules.mentions(comment.body, account):
            continue
        said = {"message": words.comment_message(issue, comment), "from": "daemon"}
        message = InboxMessage.model_validate(facts | said | {"_session": session.id})
        if trust.trusted_on_tracker(config, project.vigne, comment.author):
            change.send(session, message)
        elif not comment.bot:
            trust.hold(change, session, message, f"{comment.author} commented on issue {issue.name}", text)
    save(change, record.but(heard=tuple(comment.id for comment in comments)))


def fail(change: Change, record: WatchedIssue, cause: str, public_cause: str) -> None:
    """Record why a spawn failed. The issue is told once, however often the spawn is tried."""
    notes = {} if record.failure else {f"{record.id}-{change.id}": words.failure_note(public_cause)}
    save(change, record.but(failure=cause, notes=record.notes | notes))


def decided(change: Change, ask: Ask, decision: Decision) -> None:
    for record in change.live(WatchedIssue).values():
        if record.ask != ask.id:
            continue
        if decision.option == "ignore":
            after = rules.cleared(record).but(status="ignored")
        elif record.status == "asked":
            after = record.but(status="accepted", accepted_by=decision.by)
        else:
            # Nobody has read the text of a backlog's issues, so each is still judged.
            after = rules.cleared(record)
        save(change, after.but(ask="", version=""))


def _label(record: WatchedIssue, label: str, present: bool) -> WatchedIssue:
    return record.but(labels=record.labels | {label: present})
