"""An undo, a redo or one half of a takeover, as the daemon orders it and a host carries it out."""

from collections.abc import Sequence
from typing import Literal

from pinard_core.model.errors import Refused
from pinard_core.model.limits import MB, UNTRACKED_BYTES, UNTRACKED_FILE_BYTES
from pinard_core.model.record import Record, UnderWay
from pinard_core.model.sessions import Session, Work
from pinard_core.model.text import first_few, plural
from pinard_core.model.workspaces.takeovers import Transfer

Direction = Literal["undo", "redo", "check out", "hand back"]
FILES_NAMED = 20


class Rewind(UnderWay):
    """A session's latest undo or redo."""

    table = "rewinds"

    command: str
    direction: Direction
    by: str
    # Only for a takeover.
    transfer: Transfer | None = None


class Moved(Record):
    """What a host did to a workspace."""

    work: Work
    # Where the branch is now or, for a check-out, the commit with all of the work.
    commit: str
    # The ref that holds the state that was left, or "" if nothing moved.
    kept: str
    # The first few of the files that changed.
    files: tuple[str, ...]
    file_count: int
    # Names the files that are too large for a checkpoint, if there are any.
    left_out: str = ""


def in_a_turn(session: Session, direction: Direction) -> Refused:
    return Refused(
        f"{session.id} is in the middle of a turn. Wait for its end or interrupt it, then {direction}."
    )


def already_merged(session: Session) -> Refused:
    return Refused(f"That work was merged into {session.target}. To take it back: revert {session.id}")


def left_out_note(files: Sequence[str]) -> str:
    if not files:
        return ""
    return (
        f"Undo and redo leave these files as they are: {', '.join(first_few(files, FILES_NAMED))}. "
        f"A checkpoint holds untracked files of up to {UNTRACKED_FILE_BYTES // MB} MB each, and "
        f"{UNTRACKED_BYTES // MB} MB in all."
    )


def word_for_the_agent(rewind: Rewind, moved: Moved) -> str:
    """Tells the agent of the undo or redo, in front of its next message."""
    action = (
        "undid the last turn that changed anything. Do not make those changes again unless you are asked to"
        if rewind.direction == "undo"
        else "took back an undo, so the work that it had removed is there again"
    )
    return (
        f"{rewind.by} {action}. Your files and your branch, now at {moved.commit[:12]}, are not as you left "
        f"them: look before you edit. {plural(moved.file_count, 'file')} changed: {', '.join(moved.files)}"
        f"\n{moved.left_out}"
    ).removesuffix("\n")
