import pytest

from pinard_core.contracts.scm import ScmContract
from pinard_core.contracts.tracker import TrackerContract
from tests.standins.gitlab import BOT


class Driver:
    person = "lead"

    def __init__(self, api, build):
        self.api, self.plugin = api, build


class MergeRequests(Driver):
    async def push(self, branch, files):
        return self.api.push(branch, files)

    async def head(self, branch):
        return self.api.head(branch)

    async def finish_pipeline(self, branch, commit, passed, log):
        self.api.run_pipeline(branch, "success" if passed else "failed", log=log, sha=commit)

    async def comment(self, number, text, file, line):
        self.api.comment(self.api.merge_requests[number], self.person, text, file=file, line=line)

    async def approve(self, number):
        self.api.approve(self.api.merge_requests[number], self.person)

    async def merge(self, number):
        self.api.merge(self.api.merge_requests[number], self.person)

    async def close(self, number):
        self.api.close(self.api.merge_requests[number], self.person)


class Issues(Driver):
    async def open_issue(self, title, description, assigned):
        return self.api.open_issue(self.person, title, description, assignee=BOT if assigned else None).iid

    async def comment(self, number, text):
        self.api.comment(self.api.issues[number], self.person, text)

    async def retitle(self, number, title):
        self.api.edit(self.api.issues[number], self.person, title=title)

    async def close(self, number):
        self.api.close(self.api.issues[number], self.person)


class TestScm(ScmContract):
    @pytest.fixture
    def driver(self, gitlab, plugin):
        return MergeRequests(gitlab.project, plugin)


class TestTracker(TrackerContract):
    @pytest.fixture
    def driver(self, gitlab, plugin):
        return Issues(gitlab.project, lambda: plugin("tracker"))
