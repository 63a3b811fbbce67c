"""A follow-up that a person has chosen to start or to file, and what its session or issue says."""

from typing import Literal

from pinard_core.features.follow_ups.asks import SuggestedTask
from pinard_core.features.plans.model import hold_key, wait_sentence
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session, State


class FollowUp(Stored):
    """It has the id of the ask, which holds the task."""

    table = "follow_ups"
    collected = True

    # The session whose agent suggested it.
    source: str
    by: str
    # `filing`: the tracker may have the issue. `started`: the source's turn may yet leave work to wait for.
    step: Literal["start", "started", "file", "filing", "over"]
    session: str = ""

    @property
    def ended(self) -> bool:
        return self.step == "over"

    @property
    def sessions_needed(self) -> list[str]:
        return [self.source, self.session]


def in_turn(source: Session) -> bool:
    """Whether its turn is unfinished, so that what work it has is not known yet."""
    return not source.ended and (source.busy or source.state is not State.IDLE)


def has_unmerged_work(source: Session) -> bool:
    work = source.work
    return not source.merged and bool(
        source.merge_request or work.head or work.uncommitted or work.push_error
    )


def following(draft: Session, source: Session) -> Session:
    """The draft, held for the source's merge if there may be one, and no more public than the source."""
    if has_unmerged_work(source) or (in_turn(source) and not source.merged):
        draft = draft.but(holds=draft.holds | {hold_key(source.id): wait_sentence(source.id)})
    if not source.private:
        return draft
    place = source.origin.but(message="")
    return draft.but(private=True, origin=place, threading="joined" if place.thread else "new")


def background(task: SuggestedTask, source: Session) -> str:
    """What the new agent is told after its task."""
    url = source.merge_request.seen.url if source.merge_request else ""
    lines = (
        f"This follows up the session {source.id} in the project {source.vigne}: {source.title}",
        url and f"Its merge request: {url}",
        task.why and f"Why its agent suggested this: {task.why}",
    )
    return "\n".join(filter(None, lines))


def issue_text(task: SuggestedTask, by: str) -> str:
    """The issue's description. It says nothing of the session, which may be private."""
    credit = f"A Pinard agent suggested this, and {by} filed it."
    return "\n\n".join(filter(None, (task.text, task.why and f"Why: {task.why}", credit)))
