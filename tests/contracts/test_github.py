import pytest

from pinard_core.contracts.scm import ScmContract
from pinard_core.contracts.tracker import TrackerContract
from tests.standins.github import BOT


class Driver:
    person = "lead"

    def __init__(self, api, build):
        self.api, self.plugin = api, build

    async def close(self, number):
        self.api.close(self.api.items[number], self.person)

    async def comment(self, number, text, file="", line=None):
        self.api.comment(self.api.items[number], self.person, text, file, line)


class PullRequests(Driver):
    async def push(self, branch, files):
        return self.api.push(branch, files)

    async def head(self, branch):
        return self.api.head(branch)

    async def finish_pipeline(self, branch, commit, passed, log):
        self.api.run_workflow(branch, "success" if passed else "failure", log, sha=commit)

    async def approve(self, number):
        self.api.review(self.api.items[number], self.person, "APPROVED")

    async def merge(self, number):
        self.api.merge(self.api.items[number], self.person)


class Issues(Driver):
    async def open_issue(self, title, description, assigned):
        return self.api.open_issue(self.person, title, description or None, BOT if assigned else None).number

    async def retitle(self, number, title):
        self.api.retitle(self.api.items[number], self.person, title)


class TestScm(ScmContract):
    @pytest.fixture
    def driver(self, github, github_plugin):
        return PullRequests(github.project, github_plugin)


class TestTracker(TrackerContract):
    @pytest.fixture
    def driver(self, github, github_plugin):
        return Issues(github.project, lambda: github_plugin("tracker"))
