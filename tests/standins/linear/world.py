"""A workspace with the teams ENG and OPS, and what people do there. Records have the schema's names."""

import itertools
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from uuid import uuid4

BOT = "pinard"
WEB = "https://linear.app/acme"
# Not in the order of their positions, as Linear's lists are not.
STATES = [
    ("In Review", "started", 1002),
    ("In QA", "started", 1500),
    ("Done", "completed", 3),
    ("In Progress", "started", 2),
    ("Todo", "unstarted", 1),
    ("Canceled", "canceled", 4),
    ("Duplicate", "duplicate", 5),
]


def email(name):
    return f"{name}@example.invalid"


def node(**fields):
    return SimpleNamespace(**{"id": str(uuid4())} | fields)


class World:
    """Where a method takes a person, None stands for an integration."""

    def __init__(self):
        self._ticks, self._began = itertools.count(), datetime.now(UTC)
        self.teams = {key: node(key=key) for key in ("ENG", "OPS")}
        self.states = [
            node(name=name, type=type, position=position, team=team)
            for team in self.teams.values()
            for name, type, position in STATES
        ]
        self.users, self.issues, self.labels = {}, [], []
        self.user(BOT)

    def now(self):
        moment = self._began + timedelta(seconds=next(self._ticks))
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def user(self, name):
        if name and name not in self.users:
            self.users[name] = node(
                displayName=name,
                email=email(name),
                url=f"{WEB}/profiles/{name}",
                organization=node(urlKey="acme"),
            )
        return self.users.get(name)

    def label(self, name, team=None):
        self.labels.append(node(name=name, team=self.teams.get(team)))
        return self.labels[-1]

    def open_issue(self, person, title, description=None, assignee=BOT, team="ENG"):
        """An assignee that it has from the start leaves no trace in its history."""
        number = 1 + sum(issue.team.key == team for issue in self.issues)
        issue = node(
            number=float(number),
            identifier=f"{team}-{number}",
            team=self.teams[team],
            description=description,
            creator=self.user(person),
            assignee=self.user(assignee),
            state=self._state(self.teams[team], "Todo"),
            archivedAt=None,
            updatedAt=self.now(),
            labels=[],
            comments=[],
            history=[],
            moves=[],
        )
        self._entitle(issue, title)
        self.issues.append(issue)
        return issue

    def assign(self, issue, person, to=BOT):
        issue.assignee = self.user(to)
        self.record(issue, person, toAssigneeId=to and issue.assignee.id)

    def retitle(self, issue, person, title):
        self._entitle(issue, title)
        self.record(issue, person, toTitle=title)

    def describe(self, issue, person, description, along_with=()):
        issue.description = description
        editors = [self.user(name) for name in (person, *along_with) if name]
        self.record(issue, person, updatedDescription=True, descriptionUpdatedBy=editors)

    def move(self, issue, person, name):
        issue.state = self._state(issue.team, name)
        issue.moves.append(name)
        self.record(issue, person)

    def comment(self, issue, person, body, **fields):
        issue.comments.append(node(body=body, user=self.user(person), createdAt=self.now(), **fields))

    def said_by_pinard(self, issue):
        return [comment.body for comment in issue.comments if comment.user is self.user(BOT)]

    def record(self, issue, person, **change):
        issue.updatedAt = now = self.now()
        issue.history.append(node(actor=self.user(person), createdAt=now, updatedAt=now, **change))

    def _entitle(self, issue, title):
        issue.title, issue.url = title, f"{WEB}/issue/{issue.identifier}/{'-'.join(title.lower().split())}"

    def _state(self, team, name):
        return next(state for state in self.states if state.team is team and state.name == name)
