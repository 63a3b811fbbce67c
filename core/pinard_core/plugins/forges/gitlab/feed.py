"""The recent comments on all of a project's merge requests, from its events."""

from contextlib import aclosing
from datetime import datetime

from pydantic import AliasPath, Field

from pinard_core.model.forge import RecentComment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.failures import unless_rejected
from pinard_core.plugins.forges.common.feed import BaseFeed, Dated
from pinard_core.plugins.forges.gitlab.api import Api

_EDITOR = "query($id: NoteID!) { note(id: $id) { lastEditedBy { username } } }"


class _Note(Dated):
    system: bool = False
    noteable_type: str = ""
    noteable_iid: int = 0


class _Event(Answer):
    created_at: datetime
    note: _Note | None = None


class _Edited(Answer):
    errors: tuple[Answer, ...] = ()
    note: Answer | None = Field(None, validation_alias=AliasPath("data", "note"))
    editor: str = Field("", validation_alias=AliasPath("data", "note", "lastEditedBy", "username"))


class CommentFeed(BaseFeed):
    _api: Api

    async def editors(self, comment: RecentComment) -> list[str]:
        """Only the last is known, and only to GraphQL. An emoji or a resolved thread is an update too."""
        api, variables = self._api, {"id": f"gid://gitlab/Note/{comment.comment.id}"}
        with unless_rejected(403, 404):
            url = f"{api.access.url}/api/graphql"
            found = await api.send(_Edited, "POST", url, query=_EDITOR, variables=variables)
            if found.note and not found.errors:
                return [found.editor] if found.editor else []
        return [""]

    async def _written_since(self, since: datetime, account: str) -> list[RecentComment]:
        events: list[_Event] = []
        # The filter by date takes whole days, and that by type leaves out the comments in threads.
        async with aclosing(self._api.pages("events", action="commented", sort="desc", per_page=30)) as pages:
            async for page in pages:
                events += self._api.rows(_Event, page)
                if events and events[-1].created_at < since:
                    break
        return [
            note.recent(note.noteable_iid, note.as_comment(account))
            for event in reversed(events)
            if (note := event.note) and event.created_at >= since
            if note.noteable_type == "MergeRequest" and not note.system
        ]
