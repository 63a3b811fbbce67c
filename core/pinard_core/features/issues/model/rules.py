"""What the daemon remembers of an issue, whether it may start, and where its work goes."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Literal, Self

from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Comment, Issue, IssueHistory, Stage
from pinard_core.model.names import check_branch, check_name, digest
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session

# `waiting`: for a label to go, or for a spawn to work. `backlog` and `asked`: for a person.
Status = Literal["waiting", "backlog", "asked", "accepted", "ignored", "spawned"]


def project_id(key: str) -> str:
    return digest(key.lower(), 12)


class WatchedProject(Stored):
    table = "issue_projects"

    polled: bool = False


class WatchedIssue(Stored):
    table = "issues"

    project: str
    number: int
    status: Status = "waiting"
    # Whether the last poll listed it.
    assigned: bool = False
    # The version that has been dealt with. Empty when another look is due.
    version: str = ""
    announced: bool = False
    discarded: bool = False
    session: str = ""
    ask: str = ""
    # The issue as its ask shows it, which is what Accept spawns.
    shown: Issue | None = None
    accepted_by: str = ""
    # The ids of the comments that have been dealt with. None until they are first read.
    heard: tuple[str, ...] | None = None
    # Why the last spawn failed.
    failure: str = ""
    # Still to be written to the tracker: whether each label should be there, and comments by their keys.
    labels: dict[str, bool] = {}
    notes: dict[str, str] = {}
    # With a tracker apart from the forge: whether the session may yet get further, how far it has got,
    # whether the tracker has that, and the merge request that it has been sent a link to.
    following: bool = False
    stage: Stage | None = None
    stage_written: bool = True
    linked: int = 0

    @classmethod
    def new(cls, key: str, number: int) -> Self:
        return cls(id=f"{project_id(key)}-{number}", project=project_id(key), number=number)

    @classmethod
    def imported(cls, key: str, number: int, *, spawned: bool) -> Self:
        """One that another tool has announced and, if `spawned`, worked on."""
        return cls.new(key, number).but(status="spawned" if spawned else "waiting", announced=True)

    @property
    def unwritten(self) -> bool:
        return bool(self.labels or self.notes) or not self.stage_written

    @property
    def ended(self) -> bool:
        return not (self.assigned or self.following or self.unwritten)


BLOCKED = "blocked"
DISCARDED = "pinard:discarded"
AWAITING = "pinard:awaiting-approval"
IN_PROGRESS = "in-progress"

# At four bytes each, they leave room in a message for the words around them.
TEXT_CHARACTERS = 40_000


class Step(Enum):
    REST = auto()
    WITHDRAW = auto()  # A label holds it back, so nobody need be asked.
    RESET = auto()
    ASK = auto()
    SPAWN = auto()
    LISTEN = auto()


def has_label(issue: Issue, label: str) -> bool:
    return label in map(str.lower, issue.labels)


def held_back(issue: Issue) -> bool:
    return has_label(issue, BLOCKED) or has_label(issue, DISCARDED)


def vouched(issue: Issue, history: IssueHistory, trusted: Callable[[str], bool]) -> bool:
    """Whether someone trusted wrote or assigned it, and nobody else has changed its text since."""
    hands = ((issue.author, *history.editors), (history.assigner, *history.later_editors))
    return any(all(user and trusted(user) for user in users) for users in hands)


def step(record: WatchedIssue, issue: Issue, is_vouched: bool) -> Step:
    if has_label(issue, DISCARDED) and not record.discarded:
        return Step.RESET
    if record.status == "spawned":
        return Step.LISTEN
    if held_back(issue):
        return Step.WITHDRAW if record.status == "asked" else Step.REST
    if record.status in ("backlog", "ignored"):
        return Step.REST
    if record.status == "accepted" or is_vouched:
        return Step.SPAWN
    return Step.REST if record.shown and same_text(record.shown, issue) else Step.ASK


def backlog(issues: Sequence[tuple[WatchedIssue, Issue]], most: int) -> list[tuple[WatchedIssue, Issue]]:
    """Of a first poll's issues, those that wait behind one ask."""
    ready = [
        (record, issue) for record, issue in issues if record.status == "waiting" and not held_back(issue)
    ]
    return ready if len(ready) > most else []


def cleared(record: WatchedIssue) -> WatchedIssue:
    """The record with nothing asked, accepted, ignored or spawned."""
    undecided = record.but(status="waiting", ask="", shown=None, accepted_by="", failure="")
    return undecided.but(session="", heard=None, following=False, stage=None, stage_written=True, linked=0)


def stage(session: Session, default_branch: str) -> Stage:
    """How far the session has got. As on a forge, only a merge into the default branch ends an issue."""
    if not session.merge_request:
        return "started"
    return "done" if session.merged and session.target == default_branch else "in_review"


def left(record: WatchedIssue) -> WatchedIssue:
    """The record once it is closed or unassigned. Unless it had a session, it is then judged afresh."""
    return (record if record.status == "spawned" else cleared(record)).but(assigned=False, version="")


def labels_written(labels: dict[str, bool], record: WatchedIssue) -> WatchedIssue:
    return record.but(labels=dict(record.labels.items() - labels.items()))


def note_written(key: str, record: WatchedIssue) -> WatchedIssue:
    return record.but(notes={other: text for other, text in record.notes.items() if other != key})


def stage_written(written: Stage, record: WatchedIssue) -> WatchedIssue:
    return record.but(stage_written=True) if record.stage == written else record


def clipped(text: str) -> str:
    if len(text) <= TEXT_CHARACTERS:
        return text
    return f"{text[:TEXT_CHARACTERS]}\n\n[Cut short here: the limit is {TEXT_CHARACTERS:,} characters.]"


def fitted(issue: Issue) -> Issue:
    """The issue with as much text as a card shows and an agent gets."""
    return issue.but(title=" ".join(issue.title.split()), description=clipped(issue.description.strip()))


def same_text(shown: Issue, issue: Issue) -> bool:
    now = fitted(issue)
    return (shown.title, shown.description) == (now.title, now.description)


def labelled_parcelle(issue: Issue) -> str:
    return _labelled(issue, "parcelle", lambda name: check_name("parcelle", name))


def labelled_target(issue: Issue) -> str:
    return _labelled(issue, "target", check_branch)


def _labelled(issue: Issue, prefix: str, check: Callable[[str], str]) -> str:
    # GitLab's scoped labels have two colons.
    found = (re.fullmatch(rf"{prefix}::?(.*)", label, re.IGNORECASE) for label in issue.labels)
    values = {label[1].strip() for label in found if label}
    if len(values) > 1:
        raise UsageError(f"Issue {issue.name} has {len(values)} '{prefix}:' labels. Keep one.")
    try:
        return check(values.pop()) if values else ""
    except UsageError as error:
        raise UsageError(f"Issue {issue.name} has a wrong '{prefix}:' label. {error}") from None


def mentions(text: str, account: str) -> bool:
    # A name may have dots and dashes in it, but a full stop after it only ends the sentence.
    return bool(re.search(rf"(?<![\w@/])@{re.escape(account)}(?![.-]*\w)", text, re.IGNORECASE))


def news(record: WatchedIssue, comments: Sequence[Comment], account: str) -> list[Comment]:
    """The comments not yet heard. Of those from before the session, only those addressed to Pinard."""
    theirs = [comment for comment in comments if not comment.ours]
    if record.heard is None:
        return [comment for comment in theirs if record.session and mentions(comment.body, account)]
    heard = set(record.heard)
    return [comment for comment in theirs if comment.id not in heard]
