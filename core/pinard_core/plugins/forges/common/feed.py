"""What every forge does alike to list a project's recent comments, as `ListsComments` promises."""

from abc import ABC, abstractmethod
from datetime import UTC, datetime

from pinard_core.model.forge import RecentComment, RecentComments
from pinard_core.model.issues import Comment
from pinard_core.plugins.forges.common.answer import Written
from pinard_core.plugins.forges.common.api import JsonApi
from pinard_core.plugins.forges.common.polling import OVERLAP


class Dated(Written):
    created_at: datetime
    updated_at: datetime

    def recent(self, number: int, comment: Comment, ref: str = "") -> RecentComment:
        return RecentComment(
            number=number, comment=comment, created_at=self.created_at, updated_at=self.updated_at, ref=ref
        )


class BaseFeed(ABC):
    _api: JsonApi

    @abstractmethod
    async def _written_since(self, since: datetime, account: str) -> list[RecentComment]: ...

    async def recent_comments(self, since: datetime | None) -> RecentComments:
        account = await self._api.account()
        found = await self._written_since(((since or self._api.clock) - OVERLAP).astimezone(UTC), account)
        # A comment that is posted between two pages can make another appear on both.
        once = {one.comment.id: one for one in found}
        return RecentComments(account=account, now=self._api.clock, comments=tuple(once.values()))


def stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def number_at_end(url: str) -> int:
    """The number that an address ends with, or 0."""
    last = url.rpartition("/")[2]
    return int(last) if last.isdecimal() else 0
