"""Gitea's issues."""

import re
from collections.abc import Sequence

from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Issue, IssueHistory, Stage
from pinard_core.model.names import digest
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.text import inert, keyed, title_line
from pinard_core.plugins.forges.gitea import conversation, wire
from pinard_core.plugins.forges.gitea.api import Api
from pinard_core.plugins.protocols.scm import ScmContext

_LABEL_COLOUR = "#722f37"


class GiteaTracker:
    def __init__(self, context: ScmContext) -> None:
        self._api = Api(context)
        self._access = self._api.access

    async def account(self) -> str:
        return await self._api.account()

    def number_in(self, url: str) -> int | None:
        project = re.escape(f"{self._access.url.partition('://')[2]}/{self._access.repo}")
        address = rf"https?://{project}/issues/([0-9]{{1,10}})/?(?:[?#].*)?"
        match = re.fullmatch(address, url.strip(), re.IGNORECASE)
        return int(match[1]) if match else None

    async def assigned(self) -> list[Issue]:
        account = await self.account()
        try:
            # Despite its name, the filter is by assignee.
            found = await self._api.listed(
                wire.Issue, "issues", state="open", type="issues", assigned_by=account
            )
        except Rejected:
            await self._api.repository()
            raise
        return [_issue(one) for one in found if any(user.login == account for user in one.assignees)]

    async def issue(self, number: int) -> Issue:
        return _issue(await self._found(number))

    async def history(self, number: int) -> IssueHistory:
        issue = await self._found(number)
        events = await self._api.listed(wire.Event, f"issues/{number}/timeline", counted=False)
        return conversation.history(issue, events, await self.account())

    async def comment(self, number: int, text: str, key: str) -> None:
        path = f"issues/{number}/comments"
        if not conversation.posted(await self._api.listed(wire.Remark, path), key, await self.account()):
            await self._api.send(Answer, "POST", path, body=keyed(text, key))

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        api, path = self._api, f"issues/{number}/labels"
        has = await self._labelled(path, add) if add else await api.every(wire.Label, path)
        # Gitea passes over a name that neither the repository nor its organisation has.
        if unknown := sorted(set(add) - {label.name for label in has}):
            known = {label.name.lower(): label.name for label in await api.listed(wire.Label, "labels")}
            for name in unknown:
                if name.lower() not in known:
                    await api.send(Answer, "POST", "labels", name=name, color=_LABEL_COLOUR)
            await self._labelled(path, [known.get(name.lower(), name) for name in unknown])
        for label in has:
            if label.name.lower() in map(str.lower, remove):
                await api.request("DELETE", f"{path}/{label.id}")

    async def advance(self, number: int, stage: Stage) -> None:
        if stage == "done" and (await self.issue(number)).open:
            await self._api.send(Answer, "PATCH", f"issues/{number}", state="closed")

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue:
        api, name = self._api, assignee.removeprefix("@")
        if name and name.lower() not in {
            user.login.lower() for user in await api.listed(wire.User, "assignees")
        }:
            raise UsageError(f"{self._access.repo} has no user named {name} to assign, so no issue was made.")
        made = await api.send(wire.Issue, "POST", "issues", title=title_line(title), body=inert(description))
        # Labels first: they say how, and whether, an assigned issue starts.
        await self.relabel(made.number, add=labels)
        if name:
            await api.send(Answer, "PATCH", f"issues/{made.number}", assignees=[name])
        return await self.issue(made.number)

    async def close(self) -> None:
        await self._api.close()

    async def _found(self, number: int) -> wire.Issue:
        found = await self._api.find(wire.Issue, f"issues/{number}")
        # Pull requests are numbered with issues, and shown by the same call.
        if not found or found.pull_request:
            await self._api.repository()
            raise UsageError(f"{self._access.repo} has no issue #{number}.")
        return found

    async def _labelled(self, path: str, names: Sequence[str]) -> list[wire.Label]:
        return self._api.rows(wire.Label, await self._api.request("POST", path, body={"labels": list(names)}))


def _issue(found: wire.Issue) -> Issue:
    return Issue(
        number=found.number,
        title=found.title,
        description=found.body,
        url=found.html_url,
        author=found.author,
        labels=tuple(label.name for label in found.labels),
        open=found.state == "open",
        # `updated_at` alone would hide a second change within one second.
        version=digest(found.model_dump_json()),
    )
