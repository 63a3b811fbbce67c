"""GitLab's issues."""

from collections.abc import Sequence

from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Issue, IssueHistory
from pinard_core.plugins.forges.common.answer import Account, Answer
from pinard_core.plugins.forges.common.text import inert, title_line
from pinard_core.plugins.forges.common.tracker import ForgeTracker
from pinard_core.plugins.forges.gitlab import notes, wire
from pinard_core.plugins.forges.gitlab.api import Api
from pinard_core.plugins.protocols.scm import ScmContext


class GitLabTracker(ForgeTracker):
    _address, _comments_path = "{project}(?:/-)?/(?:issues|work_items)", "notes"

    def __init__(self, context: ScmContext) -> None:
        self._api: Api = Api(context)

    async def assigned(self) -> list[Issue]:
        user = await self._api.user()
        found = await self._api.every(wire.Issue, "issues", state="opened", assignee_id=user.id)
        # An issue that is filed between two pages makes another appear on both.
        return [_issue(one) for _, one in sorted({one.iid: one for one in found}.items())]

    async def issue(self, number: int) -> Issue:
        if not (found := await self._api.find(wire.Issue, f"issues/{number}")):
            raise UsageError(f"{self._api.access.repo} has no issue #{number}.")
        return _issue(found)

    async def history(self, number: int) -> IssueHistory:
        return notes.history(await self._comments(number), await self.account())

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        if changes := _labels(add_labels=add, remove_labels=remove):
            await self._api.send(Answer, "PUT", f"issues/{number}", **changes)

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue:
        fields: dict[str, object] = {"title": title_line(title), "description": inert(description)}
        if name := assignee.removeprefix("@"):
            users = await self._api.every(Account, "/users", username=name)
            if not users:
                raise UsageError(f"GitLab has no user named {name}, so no issue was made.")
            fields["assignee_ids"] = [users[0].id]
        return _issue(await self._api.send(wire.Issue, "POST", "issues", **fields, **_labels(labels=labels)))

    async def _close_issue(self, number: int) -> None:
        await self._api.send(Answer, "PUT", f"issues/{number}", state_event="close")

    async def _comments(self, number: int) -> list[wire.Note]:
        found = await self._api.every(wire.Note, f"issues/{number}/notes")
        return list({note.id: note for note in found}.values())


def _labels(**lists: Sequence[str]) -> dict[str, str]:
    return {field: ",".join(labels) for field, labels in lists.items() if labels}


def _issue(found: wire.Issue) -> Issue:
    return Issue(
        number=found.iid,
        title=found.title,
        description=found.description,
        url=found.web_url,
        author=found.author.login,
        labels=found.labels,
        open=found.state == "opened",
        # A comment moves `updated_at` at most once a minute.
        version=f"{found.updated_at}/{found.user_notes_count}",
    )
