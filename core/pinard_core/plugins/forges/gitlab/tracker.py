"""GitLab's issues."""

import re
from collections.abc import Sequence

from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Issue, IssueHistory, Stage
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.text import inert, keyed, title_line
from pinard_core.plugins.forges.gitlab import notes, wire
from pinard_core.plugins.forges.gitlab.access import access_to
from pinard_core.plugins.forges.gitlab.api import Api
from pinard_core.plugins.protocols.scm import ScmContext


class GitLabTracker:
    def __init__(self, context: ScmContext) -> None:
        self._access = access_to(context)
        self._api = Api(self._access)

    async def account(self) -> str:
        return (await self._api.user()).username

    def number_in(self, url: str) -> int | None:
        project = re.escape(f"{self._access.url.partition('://')[2]}/{self._access.repo}")
        address = rf"https?://{project}(?:/-)?/(?:issues|work_items)/([0-9]{{1,10}})/?(?:[?#].*)?"
        match = re.fullmatch(address, url.strip(), re.IGNORECASE)
        return int(match[1]) if match else None

    async def assigned(self) -> list[Issue]:
        user = await self._api.user()
        found = await self._api.every(wire.Issue, "issues", state="opened", assignee_id=user.id)
        # An issue that is filed between two pages makes another appear on both.
        return [_issue(one) for _, one in sorted({one.iid: one for one in found}.items())]

    async def issue(self, number: int) -> Issue:
        if not (found := await self._api.find(wire.Issue, f"issues/{number}")):
            raise UsageError(f"{self._access.repo} has no issue #{number}.")
        return _issue(found)

    async def history(self, number: int) -> IssueHistory:
        return notes.history(await self._notes(number), await self.account())

    async def comment(self, number: int, text: str, key: str) -> None:
        if not notes.posted(await self._notes(number), key, await self.account()):
            await self._api.send(Answer, "post", f"issues/{number}/notes", body=keyed(text, key))

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        if changes := _labels(add_labels=add, remove_labels=remove):
            await self._api.send(Answer, "put", f"issues/{number}", **changes)

    async def advance(self, number: int, stage: Stage) -> None:
        if stage == "done" and (await self.issue(number)).open:
            await self._api.send(Answer, "put", f"issues/{number}", state_event="close")

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue:
        fields: dict[str, object] = {"title": title_line(title), "description": inert(description)}
        if name := assignee.removeprefix("@"):
            users = await self._api.every(wire.User, "/users", username=name)
            if not users:
                raise UsageError(f"GitLab has no user named {name}, so no issue was made.")
            fields["assignee_ids"] = [users[0].id]
        return _issue(await self._api.send(wire.Issue, "post", "issues", **fields, **_labels(labels=labels)))

    async def close(self) -> None:
        self._api.close()

    async def _notes(self, number: int) -> list[wire.Note]:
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
        author=found.author.username,
        labels=found.labels,
        open=found.state == "opened",
        # A comment moves `updated_at` at most once a minute.
        version=f"{found.updated_at}/{found.user_notes_count}",
    )
