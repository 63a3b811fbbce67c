import pytest

from pinard_core.contracts.scm import ScmRulesContract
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

    async def finish_check(self, branch, commit, name, passed):
        mr = self.api.merge_requests[1]
        if name in self.api.checks_of(mr):
            self.api.answer_check(mr, name, "passed" if passed else "failed")
        else:
            self.api.run_pipeline(mr, "success" if passed else "failed", source="merge_request_event")

    async def require_check(self, name):
        self.api.status_checks, self.api.status_checks_must_pass = [name], True

    async def require_review(self):
        self.api.approvals_required = 1

    async def admin_plugin(self):
        """GitLab holds an administrator to the same rules."""
        return self.plugin()

    async def allow_only_squash(self):
        self.api.squash_option = "always"

    async def log(self, branch):
        return self.api.repository.git("log", "-z", "--format=%B", branch).split("\0")[:-1]

    async def require_up_to_date(self):
        self.api.merge_method = "ff"


class Issues(Driver):
    async def open_issue(self, title, description, assigned):
        return self.api.open_issue(self.person, title, description, assignee=BOT if assigned else None).iid

    async def comment(self, number, text):
        self.api.comment(self.api.issues[number], self.person, text)

    async def retitle(self, number, title):
        self.api.edit(self.api.issues[number], self.person, title=title)

    async def close(self, number):
        self.api.close(self.api.issues[number], self.person)


class TestScm(ScmRulesContract):
    @pytest.fixture
    def driver(self, gitlab, plugin):
        return MergeRequests(gitlab.project, plugin)


class TestTracker(TrackerContract):
    @pytest.fixture
    def driver(self, gitlab, plugin):
        return Issues(gitlab.project, lambda: plugin("tracker"))
