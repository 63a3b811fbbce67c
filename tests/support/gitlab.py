"""The GitLab stand-in as a fixture, and a site that uses it.

    async def test_something(site, gitlab):
        api = use_gitlab(site, gitlab)
        await site.up()
        api.open_issue("lead", "!commit a.txt hello")
        mr = await merge_request(api)

The users admin, lead (an approver), operator and viewer have roles, and the Slack ids of the journeys.
"""

import os

import pytest

from pinard_core.config.schema import Config, Vigne
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import ScmContext
from tests.standins.gitlab import FakeGitLab
from tests.support.site import eventually

ROLES = {"admin": "admin", "lead": "approver", "operator": "operator", "viewer": "viewer"}
PEOPLE = {name: {"role": role, "gitlab": name, "slack": f"U0{name.upper()}"} for name, role in ROLES.items()}
POLL_SECONDS = 0.2


@pytest.fixture
async def gitlab(tmp_path):
    async with FakeGitLab(tmp_path / "gitlab") as gitlab:
        for name in PEOPLE:
            gitlab.user(name)
        yield gitlab
    assert gitlab.violations == []
    assert gitlab.quick_actions == []
    assert "@all" not in gitlab.mentions


def use_gitlab(site, gitlab, ci=True):
    """Before `site.up()`. Returns the project, which has the site's main branch and, with `ci`, a CI file."""
    project = gitlab.project
    if ci:
        site.commit(".gitlab-ci.yml", "test:\n  script: make test\n")
    site.git("remote", "add", "origin", str(project.repository.path))
    site.git("push", "-qu", "origin", "main")
    site.git("remote", "set-url", "origin", project.http_url)
    project.follow_pushes()
    site.env |= gitlab.env
    site.configure({"repo": project.path}, gitlab_host=gitlab.url, people=PEOPLE, poll_seconds=POLL_SECONDS)
    return project


async def merge_request(project, iid=1):
    return await eventually(lambda: project.merge_requests.get(iid), f"merge request !{iid} exists")


@pytest.fixture
async def plugin(gitlab, tmp_path):
    """Builds the "scm" or the "tracker" plugin with no daemon. The project has `main`, with a CI file."""
    gitlab.project.push("main", {".gitlab-ci.yml": "test:\n  script: make test\n", "a.txt": "one\n"})
    built = []

    def build(slot="scm", host=gitlab.url, repo="acme/api", **env):
        config = Config(gitlab_host=host, vignes={"api": Vigne(path=tmp_path, repo=repo, scm="gitlab")})
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | gitlab.env | env
        context = ScmContext(config, "api", env, tmp_path / "forge", tmp_path / "work", lambda _: None)
        built.append(registry.load(slot, "gitlab")(context))
        return built[-1]

    yield build
    for one in built:
        await one.close()


def propose(project, branch="fix", files=None):
    project.push(branch, files or {f"{branch}.txt": "text\n"})
    return project.open_merge_request("lead", branch, "Fix it")
