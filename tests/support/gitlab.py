"""The GitLab stand-in as a fixture, and a site that uses it.

    async def test_something(site, gitlab):
        api = use_gitlab(site, gitlab)
        await site.up()
        api.open_issue("lead", "!commit a.txt hello")
        mr = await merge_request(api)

The users admin, lead (an approver), operator and viewer have roles, and the Slack ids of tests/chat.
"""

import pytest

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
