"""The issues of one Linear team."""

import re
from collections.abc import Sequence

from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.model.issues import Issue, IssueHistory, Stage
from pinard_core.plugins.forges.common.text import title_line
from pinard_core.plugins.forges.linear import rules, wire
from pinard_core.plugins.forges.linear.api import Api
from pinard_core.plugins.protocols.scm import ScmContext


class LinearTracker:
    def __init__(self, context: ScmContext) -> None:
        self._api = Api(context)
        self._key = context.config.vigne(context.vigne).repo.strip().upper()
        self._known: wire.Workspace | None = None

    async def account(self) -> str:
        return (await self._workspace()).viewer.display_name

    def number_in(self, url: str) -> int | None:
        return rules.number_in(url, self._key, self._known.viewer.organization.url_key if self._known else "")

    async def assigned(self) -> list[Issue]:
        team, me = await self._team(), (await self._workspace()).viewer
        found = await self._api.nodes(wire.Issue, wire.ASSIGNED, team=team, user=me.id, closed=rules.CLOSED)
        return [rules.issue(one) for one in found if rules.is_open(one)]

    async def issue(self, number: int) -> Issue:
        return rules.issue(await self._issue(number))

    async def history(self, number: int) -> IssueHistory:
        id = (await self._issue(number)).id
        changes = await self._api.nodes(wire.Change, wire.CHANGES, issue=id)
        return rules.history(changes, await self._comments(id), (await self._workspace()).viewer)

    async def comment(self, number: int, text: str, key: str) -> None:
        issue_id = (await self._issue(number)).id
        id = rules.comment_id(issue_id, key)
        if all(one.id != id for one in await self._comments(issue_id)):
            fields = {"id": id, "issueId": issue_id, "body": rules.inert(text)}
            await self._api.change(wire.CREATE_COMMENT, input=fields)

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        issue = await self._issue(number)
        has = {label.name.lower(): label.id for label in issue.labels.nodes}
        added = [await self._label(name) for name in add if name.lower() not in has]
        removed = [has[name.lower()] for name in remove if name.lower() in has]
        if added or removed:
            fields = {"addedLabelIds": added, "removedLabelIds": removed}
            await self._api.change(wire.UPDATE_ISSUE, issue=issue.id, input=fields)

    async def advance(self, number: int, stage: Stage) -> None:
        states = await self._api.nodes(wire.State, wire.STATES, team=await self._team())
        issue = await self._issue(number)
        if state := rules.next_state(issue, states, stage):
            await self._api.change(wire.UPDATE_ISSUE, issue=issue.id, input={"stateId": state.id})

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue:
        team, name = await self._team(), assignee.removeprefix("@")
        users = await self._api.nodes(wire.Node, wire.USERS, name=name) if name else []
        if name and not users:
            raise UsageError(f"Linear has no user named {name}, so no issue was made.")
        made = await self._api.make(
            wire.Issue,
            wire.CREATE_ISSUE,
            teamId=team,
            title=title_line(title),
            description=rules.inert(description),
            labelIds=[await self._label(label) for label in labels],
            assigneeId=users[0].id if users else None,
        )
        return rules.issue(made)

    async def close(self) -> None:
        await self._api.close()

    async def _workspace(self) -> wire.Workspace:
        if self._known:
            return self._known
        advice = "Set `tracker_project` in vignes.yaml to the team's key: ENG, if its issues are like ENG-12."
        if not re.fullmatch("[A-Z0-9]+", self._key):
            raise ConfigError(f"Linear needs to know the team. {advice}")
        found = await self._api.ask(wire.Workspace, wire.WORKSPACE, team=self._key)
        if not found.teams.nodes:
            raise ConfigError(f"Linear has no team {self._key} that Pinard's account can see. {advice}")
        self._known = found
        return found

    async def _team(self) -> str:
        return (await self._workspace()).teams.nodes[0].id

    async def _issue(self, number: int) -> wire.Issue:
        if not (
            found := await self._api.nodes(wire.Issue, wire.ISSUE, team=await self._team(), number=number)
        ):
            raise UsageError(f"Linear has no issue {self._key}-{number}.")
        return found[0]

    async def _comments(self, issue_id: str) -> list[wire.Comment]:
        return await self._api.nodes(wire.Comment, wire.COMMENTS, issue=issue_id)

    async def _label(self, name: str) -> str:
        """The id of the team's label, or the workspace's. A missing one is made, as a forge would."""
        team = await self._team()
        for label in await self._api.nodes(wire.Label, wire.LABELS, name=name):
            if not label.team or label.team.id == team:
                return label.id
        return (await self._api.make(wire.Node, wire.CREATE_LABEL, name=name, teamId=team)).id
