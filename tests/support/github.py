"""The GitHub stand-in as a fixture, its plugins with no daemon, and a site that uses it."""

import os
from datetime import timedelta

import pytest

from pinard_core.config.schema import Config, Vigne
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import ScmContext
from tests.standins.github import FakeGitHub
from tests.support.gitlab import POLL_SECONDS, ROLES

WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}


@pytest.fixture
async def github(tmp_path):
    async with FakeGitHub(tmp_path / "github") as github:
        yield github
    assert github.violations == []
    assert github.mentions == []


@pytest.fixture
async def github_plugin(github, tmp_path):
    """Builds the "scm" or the "tracker". The project has `main`, with a workflow."""
    github.project.push("main", WORKFLOW | {"a.txt": "one\n"})
    built = []

    def build(slot="scm", host=github.url, **env):
        vigne = Vigne(path=tmp_path, repo="acme/api", scm="github")
        config = Config(github_host=host, vignes={"api": vigne})
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | github.env | env
        context = ScmContext(config, "api", env, tmp_path / "forge", tmp_path / "work", lambda _: None)
        built.append(registry.load(slot, "github")(context))
        return built[-1]

    yield build
    for one in built:
        await one.close()


def use_github(site, github, **settings):
    """Before `site.up()`. Returns the project, which has the site's main branch and a workflow."""
    project = github.project
    site.git("remote", "add", "origin", str(project.repository.path))
    site.git("push", "-qu", "origin", "main")
    project.push("main", WORKFLOW)
    site.git("pull", "-q", "--ff-only")
    site.git("remote", "set-url", "origin", f"{project.url}.git")
    site.env |= github.env
    people = {name: {"role": role, "github": name} for name, role in ROLES.items()}
    vigne = {"repo": project.path, "scm": "github"} | settings
    site.configure(vigne, github_host=github.url, people=people, poll_seconds=POLL_SECONDS)
    return project


def propose(project, branch="fix", files=None):
    project.push(branch, files or {f"{branch}.txt": "text\n"})
    return project.open_pull("lead", branch)


async def settled(github, scm, *numbers):
    """Snapshots of which no poll has any doubt."""
    github.clock.skew += timedelta(seconds=2)
    for _ in range(2):
        watched = {number: await scm.snapshot(number) for number in numbers}
    assert await scm.poll(watched) == set()
    return watched
