import pytest

from pinard_core.contracts.scm import ScmRulesContract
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

    async def finish_check(self, branch, commit, name, passed):
        self.api.check(commit, name, "success" if passed else "failure")

    async def require_check(self, name):
        self.api.protect(checks=[name])

    async def require_review(self):
        self.api.protect(reviews=1)

    async def admin_plugin(self):
        self.api.bot_is_admin, self.api.github.merges_async = True, False
        return self.plugin()

    async def allow_only_squash(self):
        self.api.methods = {"squash"}

    async def log(self, branch):
        return self.api.repository.git("log", "-z", "--format=%B", branch).split("\0")[:-1]

    async def require_up_to_date(self):
        self.api.protect(checks=["test"], up_to_date=True)


class Issues(Driver):
    async def open_issue(self, title, description, assigned):
        return self.api.open_issue(self.person, title, description or None, BOT if assigned else None).number

    async def retitle(self, number, title):
        self.api.retitle(self.api.items[number], self.person, title)


class TestScm(ScmRulesContract):
    @pytest.fixture
    def driver(self, github, github_plugin):
        return PullRequests(github.project, github_plugin)


class TestTracker(TrackerContract):
    @pytest.fixture
    def driver(self, github, github_plugin):
        return Issues(github.project, lambda: github_plugin("tracker"))
