"""The schema's fields, over a world."""

import re
from types import SimpleNamespace
from uuid import UUID

from graphql import GraphQLError, get_named_type

from tests.standins.linear.world import BOT

MOST_IN_A_PAGE = 250
_COMPARE = {
    "eq": lambda value, given: value == given,
    "eqIgnoreCase": lambda value, given: value.lower() == given.lower(),
    "nin": lambda value, given: value not in given,
}
_MENTION = re.compile(r"(?<!\w)@\w|linear\.app/\w+/profiles/\w")


def invalid(message):
    return GraphQLError(message, extensions={"type": "invalid input", "code": "INPUT_ERROR"})


def resolve(source, info, **arguments):
    value = getattr(source, info.field_name, None)
    if get_named_type(info.return_type).name.endswith("Connection"):
        return _page(value, **arguments)
    return value(**arguments) if callable(value) else value


def _page(rows, first=None, last=None, after=None, filter=None, includeArchived=False):
    """Newest first."""
    if not 0 < (first or last or 0) <= MOST_IN_A_PAGE:
        raise invalid("Argument Validation Error")
    rows = [row for row in reversed(rows) if includeArchived or not getattr(row, "archivedAt", None)]
    rows = [row for row in rows if _matches(row, filter or {})]
    if after is not None:
        rows = rows[rows.index(_one(rows, after)) + 1 :]
    nodes = rows[:first] if first else rows[-last:]
    more = bool(first) and len(rows) > first
    return SimpleNamespace(
        nodes=nodes, pageInfo=SimpleNamespace(hasNextPage=more, endCursor=nodes[-1].id if nodes else None)
    )


def _matches(value, filter):
    def holds(key, given):
        if key == "or":
            return any(_matches(value, one) for one in given)
        return _COMPARE[key](value, given) if key in _COMPARE else _matches(getattr(value, key), given)

    return value is not None and all(holds(key, given) for key, given in filter.items())


def _one(rows, id):
    if not (found := [row for row in rows if row.id == id]):
        raise invalid("Entity not found")
    return found[0]


def _quiet(text):
    if _MENTION.search(text):
        raise invalid(f"The stand-in takes no mention from Pinard: {text!r}")
    return text


class Root:
    def __init__(self, world):
        self._world = world
        self.viewer, self.issues, self.issueLabels = world.user(BOT), world.issues, world.labels
        self.teams, self.users = list(world.teams.values()), list(world.users.values())
        self.workflowStates = world.states

    def issue(self, id):
        return _one(self.issues, id)

    def commentCreate(self, input):
        issue, id = self.issue(input["issueId"]), input["id"]
        if UUID(id).version != 4 or any(one.id == id for each in self.issues for one in each.comments):
            raise invalid("The id is not a new UUID of version 4")
        self._world.comment(issue, BOT, _quiet(input["body"]), id=id)
        return SimpleNamespace(success=True)

    def issueCreate(self, input):
        team, assignee = _one(self.teams, input["teamId"]), input.get("assigneeId")
        text = _quiet(input["title"]), _quiet(input["description"])
        issue = self._world.open_issue(BOT, *text, assignee=None, team=team.key)
        issue.assignee = assignee and _one(self.users, assignee)
        issue.labels = [_one(self._labels_of(team), id) for id in input.get("labelIds", ())]
        return SimpleNamespace(success=True, issue=issue)

    def issueLabelCreate(self, input):
        team = _one(self.teams, input["teamId"])
        if any(label.name.lower() == input["name"].lower() for label in self._labels_of(team)):
            raise invalid("Duplicate label name")
        return SimpleNamespace(success=True, issueLabel=self._world.label(input["name"], team.key))

    def issueUpdate(self, id, input):
        issue = self.issue(id)
        if "stateId" in input:
            states = [state for state in self.workflowStates if state.team is issue.team]
            self._world.move(issue, BOT, _one(states, input["stateId"]).name)
        else:
            for label in input["removedLabelIds"]:
                issue.labels.remove(_one(issue.labels, label))
            issue.labels += [_one(self._labels_of(issue.team), label) for label in input["addedLabelIds"]]
            self._world.record(issue, BOT)
        return SimpleNamespace(success=True, issue=issue)

    def _labels_of(self, team):
        return [label for label in self.issueLabels if label.team in (None, team)]
