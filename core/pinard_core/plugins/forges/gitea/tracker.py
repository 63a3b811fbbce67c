"""Gitea's issues."""

from collections.abc import Sequence

from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Issue, IssueHistory
from pinard_core.plugins.forges.common.answer import Account, Answer, ForgeIssue, Label
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.text import inert, title_line
from pinard_core.plugins.forges.common.tracker import ForgeTracker
from pinard_core.plugins.forges.gitea import conversation, wire
from pinard_core.plugins.forges.gitea.api import Api
from pinard_core.plugins.protocols.scm import ScmContext

_LABEL_COLOUR = "#722f37"


class GiteaTracker(ForgeTracker):
    def __init__(self, context: ScmContext) -> None:
        self._api: Api = Api(context)

    async def assigned(self) -> list[Issue]:
        account = await self.account()
        try:
            # Despite its name, the filter is by assignee.
            found = await self._api.listed(
                ForgeIssue, "issues", state="open", type="issues", assigned_by=account
            )
        except Rejected:
            await self._api.repository()
            raise
        return [one.as_issue() for one in found if any(user.login == account for user in one.assignees)]

    async def issue(self, number: int) -> Issue:
        return (await self._found(number)).as_issue()

    async def history(self, number: int) -> IssueHistory:
        issue = await self._found(number)
        events = await self._api.listed(wire.Event, f"issues/{number}/timeline", counted=False)
        return conversation.history(issue, events, await self.account())

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        api, path = self._api, f"issues/{number}/labels"
        has = await self._labelled(path, add) if add else await api.every(Label, path)
        # Gitea passes over a name that neither the repository nor its organisation has.
        if unknown := sorted(set(add) - {label.name for label in has}):
            known = {label.name.lower(): label.name for label in await api.listed(Label, "labels")}
            for name in unknown:
                if name.lower() not in known:
                    await api.send(Answer, "POST", "labels", name=name, color=_LABEL_COLOUR)
            await self._labelled(path, [known.get(name.lower(), name) for name in unknown])
        for label in has:
            if label.name.lower() in map(str.lower, remove):
                await api.request("DELETE", f"{path}/{label.id}")

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue:
        api, name = self._api, assignee.removeprefix("@")
        users = await api.listed(Account, "assignees") if name else []
        if name and name.lower() not in {user.login.lower() for user in users}:
            raise UsageError(
                f"{self._api.access.repo} has no user named {name} to assign, so no issue was made."
            )
        made = await api.send(ForgeIssue, "POST", "issues", title=title_line(title), body=inert(description))
        # Labels first: they say how, and whether, an assigned issue starts.
        await self.relabel(made.number, add=labels)
        if name:
            await api.send(Answer, "PATCH", f"issues/{made.number}", assignees=[name])
        return await self.issue(made.number)

    async def _comments(self, number: int) -> list[wire.Remark]:
        return await self._api.listed(wire.Remark, f"issues/{number}/comments")

    async def _close_issue(self, number: int) -> None:
        await self._api.send(Answer, "PATCH", f"issues/{number}", state="closed")

    async def _found(self, number: int) -> wire.Issue:
        found = await self._api.find(wire.Issue, f"issues/{number}")
        # Pull requests are numbered with issues, and shown by the same call.
        if not found or found.pull_request:
            await self._api.repository()
            raise UsageError(f"{self._api.access.repo} has no issue #{number}.")
        return found

    async def _labelled(self, path: str, names: Sequence[str]) -> list[Label]:
        return self._api.rows(Label, await self._api.request("POST", path, body={"labels": list(names)}))
