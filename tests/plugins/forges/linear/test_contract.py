import pytest

from pinard_core.contracts.tracker import TrackerContract
from tests.standins.linear import email


class Driver:
    person = email("lead")

    def __init__(self, linear, build):
        self.linear, self.plugin = linear, build

    async def open_issue(self, title, description, assigned):
        issue = self.linear.open_issue("lead", title, description, assignee=None)
        if assigned:
            self.linear.assign(issue, "lead")
        return int(issue.number)

    async def comment(self, number, text):
        self.linear.comment(self.linear.issues[number - 1], "lead", text)

    async def retitle(self, number, title):
        self.linear.retitle(self.linear.issues[number - 1], "lead", title)

    async def close(self, number):
        self.linear.move(self.linear.issues[number - 1], "lead", "Done")


class TestTracker(TrackerContract):
    @pytest.fixture
    def driver(self, linear, build):
        return Driver(linear, build)
