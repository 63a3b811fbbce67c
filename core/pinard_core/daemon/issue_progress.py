"""Tells a tracker that is apart from the forge how far each session is. The forge's own sees for itself."""

from pinard_core.daemon.context import Daemon
from pinard_core.daemon.issue_changes import Project
from pinard_core.model import issue_rules as rules
from pinard_core.model import issue_words as words
from pinard_core.model.sessions import Session
from pinard_core.model.watched_issues import WatchedIssue


def note(daemon: Daemon, project: Project, live: list[WatchedIssue]) -> None:
    """Saves what is to be written. It is read from the sessions' records, so a crash loses none of it."""
    store = daemon.store
    # An issue whose session was restored may no longer be among the live ones.
    numbers = {s.issue for s in store.live(Session).values() if s.issue and s.issue_apart}
    with store.change() as change:
        for number in numbers | {record.number for record in live if record.following}:
            record = project.record(change, number)
            session = change.get(Session, record.session) if record.session else None
            if not session or not session.issue_apart:
                continue
            # Vignes can share their issues, so the session's need not be the one that is watched.
            vigne = daemon.config.vignes.get(session.vigne) or daemon.vigne(project.vigne)
            stage = rules.stage(session, vigne.default_branch)
            if stage != record.stage:
                record = record.but(stage=stage, stage_written=False)
            if (request := session.merge_request) and request.seen.number != record.linked:
                link = {f"{session.id}-{request.seen.number}": words.link_note(session, request.seen)}
                record = record.but(linked=request.seen.number, notes=record.notes | link)
            change.save(record.but(following=not session.ended))
