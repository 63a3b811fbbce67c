"""GitHub's issues."""

from collections.abc import Sequence

from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Issue, IssueHistory
from pinard_core.plugins.forges.common.access import segment
from pinard_core.plugins.forges.common.answer import Answer, ForgeIssue
from pinard_core.plugins.forges.common.text import inert, title_line
from pinard_core.plugins.forges.common.tracker import ForgeTracker
from pinard_core.plugins.forges.github import conversation, wire
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.protocols.scm import ScmContext


class GitHubTracker(ForgeTracker):
    _address = r"(?:www\.)?{project}/issues"

    def __init__(self, context: ScmContext) -> None:
        self._api: Api = Api(context)
        self._repo = self._api.access.repo

    async def assigned(self) -> list[Issue]:
        label = await self._label()
        ours = {"labels": label} if label else {"assignee": await self.account()}
        found = await self._api.every(ForgeIssue, "issues", state="open", **ours)
        # An issue that is filed between two pages makes another appear on both.
        issues = {one.number: one for one in found if not one.pull_request}
        return [_issue(issues[number]) for number in sorted(issues)]

    async def issue(self, number: int) -> Issue:
        found = await self._api.find(ForgeIssue, f"issues/{number}")
        # One that was moved to another repository answers from there.
        if not found or found.number != number:
            raise UsageError(f"{self._repo} has no issue #{number}.")
        if found.pull_request:
            raise UsageError(
                f"#{number} in {self._repo} is a pull request. To continue it, write !{number} and the task. "
                "To look after it, use track-mr."
            )
        return _issue(found)

    async def history(self, number: int) -> IssueHistory:
        events = await self._api.every(wire.Event, f"issues/{number}/events")
        edits = await self._api.nodes(wire.Edit, "issue", number, "userContentEdits", wire.EDIT)
        written = await self._comments(number)
        return conversation.history(events, edits, written, await self.account(), await self._label())

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        if add:
            await self._api.request("POST", f"issues/{number}/labels", body={"labels": list(add)})
        for label in remove:
            await self._api.attempt("DELETE", f"issues/{number}/labels/{segment(label)}")

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue:
        name = assignee.removeprefix("@")
        if (label := await self._label()) and name in (label, await self.account()):
            name, labels = "", [*labels, label]
        # GitHub may drop an assignee without a word.
        if name and not await self._api.attempt("GET", f"assignees/{segment(name)}"):
            raise UsageError(f"Issues of {self._repo} cannot be assigned to {name}, so no issue was made.")
        fields = {"title": title_line(title), "body": inert(description), "labels": list(labels)}
        assignees = [name] if name else []
        return _issue(await self._api.send(ForgeIssue, "POST", "issues", **fields, assignees=assignees))

    async def _close_issue(self, number: int) -> None:
        await self._api.send(Answer, "PATCH", f"issues/{number}", state="closed", state_reason="completed")

    async def _label(self) -> str:
        """The label that hands an issue to an App, which cannot be assigned one. Empty for a user."""
        return await self._api.app.slug() if self._api.app else ""

    async def _comments(self, number: int) -> list[wire.Comment]:
        return await self._api.every(wire.Comment, f"issues/{number}/comments")


def _issue(found: ForgeIssue) -> Issue:
    return found.as_issue().but(description=found.body.replace("\r\n", "\n"))
