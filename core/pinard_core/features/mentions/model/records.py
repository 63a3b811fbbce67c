"""How far a project's comments have been read, and each mention that was found."""

from datetime import datetime, timedelta

from pinard_core.config.schema import Vigne
from pinard_core.model.forge import RecentComment, RecentComments
from pinard_core.model.names import digest
from pinard_core.model.record import Stored

# Comments on issues do not move the cursor, and would otherwise pile up in each poll.
_LONGEST_LOOK_BACK = timedelta(minutes=10)


class MentionCursor(Stored):
    """How far one repository's comments have been read. Its times are by the forge's clock."""

    table = "mention_cursors"

    account: str = ""
    # When Pinard first looked, and where the next poll begins. None until then.
    started: datetime | None = None
    since: datetime | None = None
    # Stand for the comments of the last poll, which the next may list again.
    seen: tuple[str, ...] = ()


class Mention(Stored):
    """An operator's comment for Pinard. It is kept for good, so that no later edit makes it act again."""

    table = "mentions"

    vigne: str
    recent: RecentComment | None = None
    # Once it has been acted on: what is to be posted, and in which discussion.
    answer: str = ""
    discussion: str = ""

    @property
    def ended(self) -> bool:
        return self.recent is None


def cursor_id(vigne: Vigne) -> str:
    return digest(f"{vigne.scm} {vigne.repo}")


def mention_id(vigne: Vigne, recent: RecentComment) -> str:
    return digest(f"{cursor_id(vigne)} {recent.number} {recent.comment.id}")


def advance(cursor: MentionCursor, found: RecentComments) -> tuple[MentionCursor, list[RecentComment]]:
    """The cursor after that poll, and the comments that are new or have new words, oldest first."""
    marks = {digest(f"{one.comment.id} {one.comment.body}", 12): one for one in found.comments}
    started, seen = cursor.started, set(cursor.seen)
    new = [one for mark, one in marks.items() if started and one.created_at >= started and mark not in seen]
    # It moves with the comments, so that a quiet poll asks the same as the last, and writes nothing.
    since = max([cursor.since or found.now, *(one.updated_at for one in found.comments)])
    if not found.now - _LONGEST_LOOK_BACK < since <= found.now:
        since = found.now
    cursor = cursor.but(account=found.account, started=started or found.now, since=since, seen=tuple(marks))
    return cursor, sorted(new, key=lambda one: one.created_at)
