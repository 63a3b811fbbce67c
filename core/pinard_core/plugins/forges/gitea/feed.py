"""The recent comments on all of a repository's pull requests. Gitea lists none that is in a review."""

from datetime import datetime

from pinard_core.model.forge import RecentComment
from pinard_core.plugins.forges.common.feed import BaseFeed, Dated, number_at_end, stamp
from pinard_core.plugins.forges.gitea import conversation
from pinard_core.plugins.forges.gitea.api import Api


class _Listed(Dated):
    # Empty on an issue.
    pull_request_url: str = ""


class CommentFeed(BaseFeed):
    _api: Api

    async def editors(self, comment: RecentComment) -> list[str]:
        """The API does not tell."""
        return [""]

    async def _written_since(self, since: datetime, account: str) -> list[RecentComment]:
        return [
            one.recent(number, conversation.comment(one, account))
            for one in await self._api.listed(_Listed, "issues/comments", since=stamp(since))
            if (number := number_at_end(one.pull_request_url))
        ]
