"""What GitLab stores."""

import itertools
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

BOT = "pinard-bot"
# Far from any iid, so that a client that confuses the two gets a 404.
_ids = itertools.count(9001)


def next_id():
    return next(_ids)


class Clock:
    """Milliseconds, as the API shows them, and never the same twice. `skew` offsets it."""

    def __init__(self):
        self.skew = timedelta()
        self._last = datetime.min.replace(tzinfo=UTC)

    def now(self):
        now = datetime.now(UTC) + self.skew
        now -= timedelta(microseconds=now.microsecond % 1000)
        self._last = max(now, self._last + timedelta(milliseconds=1))
        return self._last


class Refusal(Exception):
    def __init__(self, status, message, key="message"):
        self.status, self.body = status, {key: message}


@dataclass(kw_only=True, eq=False)
class Stored:
    id: int = field(default_factory=next_id)
    created_at: datetime
    updated_at: datetime = None

    def __post_init__(self):
        self.updated_at = self.created_at


@dataclass(kw_only=True, eq=False)
class Note(Stored):
    item: "Item" = field(repr=False)
    author: str
    body: str
    discussion: str
    system: bool = False
    # None for a comment that stands alone; DiscussionNote or DiffNote in a thread.
    type: str | None = None
    position: dict | None = None
    resolved_by: str | None = None
    edited_by: str | None = None

    @property
    def resolvable(self):
        return bool(self.type) and not self.system and isinstance(self.item, MergeRequest)


@dataclass(kw_only=True, eq=False)
class Item(Stored):
    iid: int
    author: str
    title: str
    description: str | None = None
    state: str = "opened"
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    notes: list = field(default_factory=list)
    closed_by: str | None = None
    closed_at: datetime | None = None

    def said_by(self, user):
        return [note for note in self.notes if note.author == user and not note.system]

    @property
    def discussions(self):
        found = {}
        for note in self.notes:
            found.setdefault(note.discussion, []).append(note)
        return found


class Issue(Item):
    pass


@dataclass(kw_only=True, eq=False)
class MergeRequest(Item):
    source_branch: str
    target_branch: str
    sha: str
    base_sha: str = ""
    fork: bool = False
    approvers: list = field(default_factory=list)
    detailed_status: str = ""
    remove_source_branch: bool = False
    squash: bool = False
    # Each reviewer's state, by name.
    reviewers: dict = field(default_factory=dict)
    # The answers of external status checks, by commit and name.
    check_results: dict = field(default_factory=dict)
    merge_error: str | None = None
    # How many more reads will show a rebase in progress.
    rebasing: int = 0
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None
    merged_by: str | None = None
    merged_at: datetime | None = None

    @property
    def draft(self):
        return bool(re.match(r"(?i)\s*(draft:|\[draft\]|\(draft\))", self.title))

    @property
    def unresolved(self):
        return any(note.resolvable and not note.resolved_by for note in self.notes)


@dataclass(kw_only=True, eq=False)
class Job(Stored):
    pipeline: "Pipeline" = field(repr=False)
    name: str
    status: str
    log: object = ""
    allow_failure: bool = False
    retried: bool = False
    # Only a bridge has one.
    downstream: "Pipeline | None" = None


@dataclass(kw_only=True, eq=False)
class Pipeline(Stored):
    iid: int
    project: object = field(repr=False)
    ref: str
    sha: str
    status: str
    source: str
    tag: bool = False
    # The merge request's head when this began. A merged-results pipeline's own `sha` differs from it.
    source_sha: str = ""
    jobs: list = field(default_factory=list)
