"""One Gitea for the whole run, and a new repository for each test."""

import os

import aiohttp
import pytest

from pinard_core.config.schema import Config, Vigne
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import ScmContext
from tests.agents.conftest import loopback_only  # noqa: F401 (a fixture)
from tests.plugins.forges.gitea import server
from tests.plugins.forges.gitea.people import Gitea


@pytest.fixture(scope="session")
def gitea_url(tmp_path_factory):
    with server.running(tmp_path_factory.mktemp("gitea")) as url:
        yield url


@pytest.fixture
async def gitea(loopback_only, request):  # noqa: F811
    # Asked for only now, so that the server never starts outside the namespace.
    url = request.getfixturevalue("gitea_url")
    async with aiohttp.ClientSession() as http:
        await (gitea := Gitea(url, http)).add_users()
        yield gitea


@pytest.fixture
async def project(gitea):
    """Private, with no CI. Its `main` has a.txt."""
    project = await gitea.project(auto_init=True)
    await project.commit("main", "a.txt", "one\n")
    return project


@pytest.fixture
async def plugin(gitea, project, tmp_path):
    """Builds the "scm" or the "tracker" plugin with no daemon."""
    built, usual = [], await gitea.token()

    def build(slot="scm", repo=project.path, token=usual, host=gitea.url):
        config = Config(gitea_host=host, vignes={"api": Vigne(path=tmp_path, repo=repo, scm="gitea")})
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PINARD_GITEA_TOKEN": token}
        context = ScmContext(config, "api", env, tmp_path / "forge", tmp_path / "work", lambda _: None)
        built.append(registry.load(slot, "gitea")(context))
        return built[-1]

    yield build
    for one in built:
        await one.close()
