"""A review of one commit: its record, its findings, and what becomes of them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, get_args

from pinard_core.agent_side.tools import Finding, Severity
from pinard_core.model.commands import Command
from pinard_core.model.events import TurnEnded
from pinard_core.model.forge import Evidence, MergeRequest
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import clip
from pinard_core.model.workspaces.diffs import LINE_CHARACTERS, ChangedFile, Line

# Its name among a merge request's evidence, and among the feedback that was sent to the agent.
NAME = "review"
MOST_RETURNS = 2
MOST_FINDINGS = 20
_WORDS = 400
_NOT_CODE = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".woff", ".woff2", ".ttf", ".otf")

# `returned`: the author has the serious findings. `shown`: people have the verdict.
Stage = Literal["starting", "running", "returned", "shown", "posting", "over"]
Verdict = Literal["running", "clean", "findings", "failed"]


class ReviewRequest(Command):
    verb = "review"

    vigne: str
    number: int
    agent: str = ""
    model: str = ""
    origin: Origin

    @property
    def gist(self) -> str:
        return f"{self.vigne} !{self.number}"


class Review(Stored):
    table = "reviews"
    collected = True

    vigne: str
    number: int
    # Empty until the forge has been asked about a person's merge request.
    commit: str = ""
    url: str = ""
    # The session whose merge card shows it. Empty for a person's merge request.
    author: str = ""
    by: str
    origin: Origin
    agent: str = ""
    model: str = ""
    stage: Stage = "starting"
    # Of its stage. None until the daemon has taken it up.
    deadline: datetime | None = None
    # The session that does the reading.
    reviewer: str = ""
    # How many of the changed files it could not be shown whole.
    unseen: int = 0
    # The reviewer has called its tool, if only to say that it found nothing.
    reported: bool = False
    # The most serious first. `left_out` counts those past the limit.
    findings: tuple[Finding, ...] = ()
    left_out: int = 0
    # Why it has no verdict, unless it has `reported`. It is set when the reviewer has finished.
    failure: str = ""
    # What has been done about the findings, for the card.
    fate: str = ""
    dismissed: bool = False

    @property
    def ended(self) -> bool:
        return self.stage == "over"

    @property
    def sessions_needed(self) -> list[str]:
        return [self.author, self.reviewer]

    @property
    def verdict(self) -> Verdict:
        if self.stage in ("starting", "running"):
            return "running"
        if not self.reported:
            return "failed"
        return "findings" if self.findings else "clean"

    @property
    def serious(self) -> list[Finding]:
        return [] if self.dismissed else [each for each in self.findings if each.severity == "serious"]

    @property
    def message(self) -> str:
        """How the id of each message with its findings starts."""
        return f"review:{self.reviewer}"


def is_current(review: Review, author: Session) -> bool:
    """Whether the author's merge request is still open, at the commit that this is about."""
    evidence = open_request(author) and author.request.evidence_now.get(NAME)
    return bool(evidence and evidence.commit == review.commit and author.request.seen.number == review.number)


def is_unfinished(evidence: Evidence) -> bool:
    """Whether it needs a live review: one to wait for, or one whose findings people can still act on."""
    return evidence.holds_card or "dismiss" in evidence.options


def unseen(files: Iterable[ChangedFile], patches: Mapping[str, Sequence[Line]]) -> list[str]:
    """The files in which code could hide from the reviewer: behind a NUL byte, or far along a line."""
    return [
        file.path
        for file in files
        if (file.binary and file.kind != "removed" and not file.path.lower().endswith(_NOT_CODE))
        or any(line.new and len(line.text) >= LINE_CHARACTERS for line in patches.get(file.path, ()))
    ]


def open_request(session: Session) -> MergeRequest | None:
    request = session.merge_request
    followed = request and request.seen.state == "open" and not request.untracked
    return request if followed and not (session.ending or session.ended) else None


def goes_back(review: Review, request: MergeRequest) -> bool:
    """Whether the author gets the findings before people do. Nothing reopens what a person has approved."""
    return bool(review.serious) and not request.approval and request.sent.get(NAME, 0) < MOST_RETURNS


def answers_in_words(turn: TurnEnded, review: Review) -> bool:
    """Whether the turn took up findings that are still open, and made no commit."""
    is_about = bool(review.reviewer) and turn.message.startswith(review.message)
    return is_about and turn.work.head == review.commit and not review.dismissed


def most_serious(findings: Iterable[Finding]) -> tuple[list[Finding], int]:
    """Those that are kept, cut to length and in order, and how many are not."""
    cut = (each.but(problem=clip(each.problem, _WORDS), input=clip(each.input, _WORDS)) for each in findings)
    ranked = sorted(dict.fromkeys(cut), key=lambda each: get_args(Severity).index(each.severity))
    return ranked[:MOST_FINDINGS], len(ranked[MOST_FINDINGS:])


def located(finding: Finding, lengths: Mapping[str, int]) -> Finding:
    """The finding, without a place that the commit lacks. It is kept, as the fault may be real."""
    if finding.file not in lengths:
        doubt, finding = f"it named {finding.place}, which this commit lacks", finding.but(file="")
    elif max(finding.line, finding.last_line) > lengths[finding.file]:
        doubt = f"it named {finding.place}, and the file ends at line {lengths[finding.file]}"
    else:
        return finding
    return finding.but(line=0, last_line=0, problem=f"(Place unknown: {doubt}.) {finding.problem}")
