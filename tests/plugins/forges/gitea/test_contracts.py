import pytest

from pinard_core.contracts.scm import ScmRulesContract
from pinard_core.contracts.tracker import TrackerContract
from tests.plugins.forges.gitea.server import OWNER

pytestmark = pytest.mark.agents


class Driver:
    person = "lead"

    def __init__(self, project, build):
        self.project, self.plugin = project, build

    async def close(self, number):
        await self.project.call(self.person, "PATCH", f"issues/{number}", state="closed")


class PullRequests(Driver):
    async def push(self, branch, files):
        [(path, text)] = files.items()
        known = branch in [one["name"] for one in await self.project.get("branches")]
        return await self.project.commit(branch, path, text, start=None if known else "main")

    async def head(self, branch):
        return await self.project.tip(branch)

    async def finish_pipeline(self, branch, commit, passed, log):
        await self.project.status(commit, "success" if passed else "failure", description=log)

    async def comment(self, number, text, file, line):
        await self.project.review(self.person, number, lines=[(file, line, text)])

    async def approve(self, number):
        await self.project.review(self.person, number, "APPROVED")

    async def merge(self, number):
        await self.project.merge(number)

    async def finish_check(self, branch, commit, name, passed):
        await self.project.status(commit, "success" if passed else "failure", name)

    async def require_check(self, name):
        await self.project.protect(enable_status_check=True, status_check_contexts=[name])

    async def require_review(self):
        await self.project.protect(required_approvals=1)

    async def admin_plugin(self):
        return self.plugin(token=await self.project.gitea.token(user=OWNER))

    async def allow_only_squash(self):
        await self.project.allow_only("allow_squash_merge")

    async def log(self, branch):
        return await self.project.log(branch)

    async def require_up_to_date(self):
        await self.project.protect(block_on_outdated_branch=True)


class Issues(Driver):
    async def open_issue(self, title, description, assigned):
        return await self.project.issue(self.person, title, description, self.person if assigned else None)

    async def comment(self, number, text):
        await self.project.comment(self.person, number, text)

    async def retitle(self, number, title):
        await self.project.call(self.person, "PATCH", f"issues/{number}", title=title)


class TestScm(ScmRulesContract):
    @pytest.fixture
    async def driver(self, project, plugin):
        await project.status(await project.tip("main"), "success")
        return PullRequests(project, plugin)


class TestTracker(TrackerContract):
    @pytest.fixture
    async def project(self, gitea):
        """With no commit, as each push starts Gitea three more times, for its hooks."""
        return await gitea.project()

    @pytest.fixture
    def driver(self, project, plugin):
        return Issues(project, lambda: plugin("tracker"))
