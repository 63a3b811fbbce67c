"""The recent comments on all of a repository's pull requests, in two conditional requests."""

from datetime import datetime

from pydantic import AliasPath, Field

from pinard_core.model.forge import RecentComment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.failures import unless_rejected
from pinard_core.plugins.forges.common.feed import BaseFeed, Dated, number_at_end, stamp
from pinard_core.plugins.forges.github import wire
from pinard_core.plugins.forges.github.api import Api

_EDITS = """
query($id: ID!) { node(id: $id) { ... on Comment { userContentEdits(first: 100) { nodes { %s } } } } }
"""


class _Listed(Dated):
    node_id: str = ""
    html_url: str = ""

    @property
    def number(self) -> int:
        """Of its pull request, or 0 on an issue. Only its page's address tells the two apart."""
        page = self.html_url.partition("#")[0]
        return number_at_end(page) if page.rpartition("/")[0].endswith("/pull") else 0


class _Edits(Answer):
    edits: tuple[wire.Edit, ...] = Field(
        (), validation_alias=AliasPath("data", "node", "userContentEdits", "nodes")
    )


class CommentFeed(BaseFeed):
    _api: Api

    async def editors(self, comment: RecentComment) -> list[str]:
        with unless_rejected(403, 404):
            reply = await self._api.graphql(_EDITS % wire.EDIT, id=comment.ref)
            return [edit.editor for edit in self._api.parse(_Edits, reply).edits]
        return [""]

    async def _written_since(self, since: datetime, account: str) -> list[RecentComment]:
        return [
            one.recent(one.number, one.as_comment(account).but(id=f"{kind}-{one.id}"), one.node_id)
            for kind, path in (("comment", "issues/comments"), ("line", "pulls/comments"))
            for one in await self._api.every(_Listed, path, since=stamp(since))
            if one.number
        ]
