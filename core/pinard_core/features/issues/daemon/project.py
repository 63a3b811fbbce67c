"""One project's issues: asks the tracker, applies the rules, and writes back."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from pinard_core.daemon.context import Daemon
from pinard_core.features.issues import views as words
from pinard_core.features.issues.daemon import changes, spawning
from pinard_core.features.issues.daemon.changes import Project
from pinard_core.features.issues.model import rules
from pinard_core.features.issues.model.rules import Step, WatchedIssue, WatchedProject, project_id
from pinard_core.features.people.daemon import trust
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.model.errors import ConfigError, PinardError, Unavailable, UsageError
from pinard_core.model.issues import Issue, IssueHistory
from pinard_core.model.sessions import Origin, Session
from pinard_core.plugins.protocols.tracker import Tracker
from pinard_core.system.service import pauses, woken


def note(daemon: Daemon, project: Project, live: list[WatchedIssue]) -> None:
    """Save what a tracker is owed of each session's progress. It comes from records, so no crash loses it."""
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


log = logging.getLogger(__name__)

_LONGEST_PAUSE = 3600


def poll_seconds(daemon: Daemon) -> float:
    return 2 * daemon.config.poll_seconds


class Watch:
    def __init__(self, daemon: Daemon, project: Project) -> None:
        self._daemon = daemon
        self._store = daemon.store
        self.project = project
        self.id = project_id(project.place.key)
        self.due = asyncio.Event()
        # By issue: when a spawn that failed is next tried, and the pauses after that.
        self._retries: dict[int, tuple[float, Iterator[float]]] = {}
        # By issue: the people that it was last judged with, since a promotion can settle its ask.
        self._judged_with: dict[int, object] = {}

    async def run(self) -> None:
        while True:
            try:
                if tracker := self._daemon.forges.tracker(self.project.vigne):
                    await self._poll(tracker)
                self._daemon.alerts.clear(self._problem())
            except PinardError as error:
                self._daemon.alerts.note(self._problem(), str(error))
            except Exception as error:
                log.exception("Trouble with the issues of %s.", self.project.vigne)
                text = f"Pinard failed at reading issues ({type(error).__name__}). See `pinard logs daemon`."
                self._daemon.alerts.note(self._problem(), text)
            await woken(self.due, poll_seconds(self._daemon))

    def hurry(self) -> None:
        """Try failed spawns again now: the files have changed, which may have mended the cause."""
        self._retries = {number: (0, waits) for number, (_, waits) in self._retries.items()}
        self.due.set()

    def clear_alerts(self) -> None:
        for number in (0, *self._retries):
            self._daemon.alerts.clear(self._problem(number))

    def _problem(self, number: int = 0) -> str:
        return f"issues:{self.id}:{number}"

    def _record(self, number: int) -> WatchedIssue:
        return self.project.record(self._store, number)

    def _live(self) -> list[WatchedIssue]:
        return [record for record in self._store.live(WatchedIssue).values() if record.project == self.id]

    async def _poll(self, tracker: Tracker) -> None:
        issues = {issue.number: issue for issue in sorted(await tracker.assigned(), key=lambda i: i.number)}
        self._take_stock(issues)
        # One issue's trouble holds up no other.
        errors = [await _error_of(self._look(tracker, i)) for i in issues.values() if self._is_due(i)]
        note(self._daemon, self.project, self._live())
        errors += [await _error_of(self._write(tracker, r)) for r in self._live() if r.unwritten]
        for number in {*self._retries, *issues}:
            if not self._record(number).failure:
                self._retries.pop(number, None)
                self._daemon.alerts.clear(self._problem(number))
        if error := next(filter(None, errors), None):
            raise error

    def _take_stock(self, issues: dict[int, Issue]) -> None:
        with self._store.change() as change:
            for record in self._live():
                if record.assigned and record.number not in issues:
                    self._judged_with.pop(record.number, None)
                    changes.save(change, rules.left(record), "No longer needed: closed, or unassigned.")
            if change.get(WatchedProject, self.id) != (polled := WatchedProject(id=self.id, polled=True)):
                change.save(polled)
                most = self._daemon.config.max_workers
                if backlog := rules.backlog([(self._record(n), issue) for n, issue in issues.items()], most):
                    changes.ask_for_all(change, self.project, backlog, most)

    def _is_due(self, issue: Issue) -> bool:
        record = self._record(issue.number)
        if record.version != issue.version or not record.assigned:
            return True
        if record.failure:
            return issue.number not in self._retries or self._retries[issue.number][0] <= time.monotonic()
        return record.status == "asked" and self._judged_with.get(issue.number) != self._daemon.config.people

    async def _look(self, tracker: Tracker, issue: Issue) -> None:
        history, account = await tracker.history(issue.number), await tracker.account()
        config, before = self._daemon.config, self._record(issue.number)
        vouched = rules.vouched(issue, history, partial(trust.trusted_on_tracker, config, self.project.vigne))
        step = rules.step(before, issue, vouched)
        session, error = None, None
        if step is Step.SPAWN:
            # The history vouches for the text only if that stayed the same while the history was read.
            now = issue if before.accepted_by else await tracker.issue(issue.number)
            if not now.open or not rules.same_text(rules.fitted(issue), now):
                return
            try:
                session = await self._draft(before, issue, history)
            except PinardError as failure:
                error = failure
            if self._record(issue.number) != before:
                return  # A click or a command came meanwhile, which has made another look due.
        discarded = rules.has_label(issue, rules.DISCARDED)
        record = before.but(assigned=True, version=issue.version, discarded=discarded)
        self._carry_out(step, record, issue, history, account, session)
        self._judged_with[issue.number] = config.people
        if error:
            self._fail(issue.number, error)

    async def _draft(self, record: WatchedIssue, issue: Issue, history: IssueHistory) -> Session:
        daemon, vigne = self._daemon, self.project.vigne
        assigner_counts = trust.trusted_on_tracker(daemon.config, vigne, history.assigner)
        asker = history.assigner if assigner_counts else issue.author
        by = record.accepted_by or trust.tracker_user(daemon.config, vigne, asker).name
        options = SpawnOptions(by, Origin(surface=self.project.place.tracker))
        shown = record.shown if record.accepted_by else None
        return await spawning.draft(daemon, vigne, issue, options, shown=shown)

    def _carry_out(
        self,
        step: Step,
        record: WatchedIssue,
        issue: Issue,
        history: IssueHistory,
        account: str,
        session: Session | None,
    ) -> None:
        with self._store.change() as change:
            if not record.announced and not session:
                record = changes.announce(change, self.project, record, issue)
            match step:
                case Step.SPAWN if restored := changes.live_session(change, issue):
                    adopted = rules.cleared(record).but(status="spawned", session=restored.id)
                    changes.save(change, adopted, f"No longer needed: {restored.id} is at work on it.")
                case Step.SPAWN if session:
                    changes.start(change, self.project, record, issue, session)
                case Step.SPAWN:
                    changes.save(change, record)
                case Step.ASK:
                    changes.ask(change, self.project, record.but(failure=""), issue)
                case Step.RESET:
                    changes.reset(change, record, issue)
                case Step.WITHDRAW:
                    changes.save(change, rules.cleared(record), "No longer needed: the issue is blocked.")
                case Step.REST | Step.LISTEN:
                    changes.save(change, record.but(failure=""))
            if session or step is Step.LISTEN:
                changes.hear(change, self._daemon.config, self.project, issue, history.comments, account)

    def _fail(self, number: int, error: PinardError) -> None:
        cause = self._daemon.redact(str(error))
        # Anyone may read an issue, and other errors name this machine's files.
        public = isinstance(error, UsageError) and not isinstance(error, ConfigError)
        with self._store.change() as change:
            changes.fail(
                change, self._record(number), cause, cause if public else "`pinard status` says why."
            )
        _, waits = self._retries.get(number) or (0, pauses(poll_seconds(self._daemon), _LONGEST_PAUSE))
        self._retries[number] = time.monotonic() + next(waits), waits
        self._daemon.alerts.note(
            self._problem(number), f"An issue of {self.project.vigne} cannot start. {cause}"
        )

    async def _write(self, tracker: Tracker, record: WatchedIssue) -> None:
        """Write each part to the tracker by itself, so that a refused label keeps back nothing else."""
        number, errors = record.number, []

        async def attempt(writing: Awaitable[None], done: Callable[[WatchedIssue], WatchedIssue]) -> None:
            if error := await _error_of(writing):
                # One that is no longer listed may have been deleted, and would be tried for ever.
                if record.assigned or isinstance(error, Unavailable | ConfigError):
                    errors.append(error)
                    return
                log.warning("Gave up writing to issue #%d of %s: %s", number, self.project.vigne, error)
            with self._store.change() as change:
                change.save(done(self._record(number)))

        if record.labels:
            add = [label for label, present in record.labels.items() if present]
            remove = [label for label in record.labels if label not in add]
            await attempt(tracker.relabel(number, add, remove), partial(rules.labels_written, record.labels))
        for key, text in record.notes.items():
            await attempt(tracker.comment(number, text, key), partial(rules.note_written, key))
        if record.stage and not record.stage_written:
            await attempt(tracker.advance(number, record.stage), partial(rules.stage_written, record.stage))
        if errors:
            raise errors[0]


async def _error_of(work: Awaitable[None]) -> PinardError | None:
    try:
        await work
    except PinardError as error:
        return error
    return None
