"""Bad tokens, missing projects, rate limits, silence and certificates."""

import asyncio
import os
from datetime import UTC, datetime

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.plugins.forges.common.backoff import wait_asked
from pinard_core.plugins.forges.gitlab import api as calls
from tests.plugins.forges.support import complaint
from tests.standins.gitlab import BOT, FakeGitLab
from tests.support.gitlab import propose
from tests.support.site import eventually


async def test_a_lasting_fault_has_the_same_words_in_every_call_and_clears_by_itself(gitlab, plugin):
    api, scm, tracker, token = gitlab.project, plugin(), plugin("tracker"), gitlab.token
    mr = propose(api)

    async def words():
        attempts = (scm.snapshot(1), scm.merge(1, mr.sha, "Merge"), tracker.assigned(), tracker.issue(1))
        [said] = {await complaint(attempt) for attempt in attempts}
        assert token not in said
        return said

    gitlab.token = "another"
    assert "it has expired" in await words()
    gitlab.token, api.hidden = token, True
    assert "has no project acme/api" in await words()
    api.hidden, outage = False, gitlab.fail(502, times=None)
    assert "cannot be reached" in await words()
    outage.clear()
    assert (await scm.snapshot(1)).state == "open"


async def test_a_token_is_trimmed_and_an_impossible_one_is_never_sent(gitlab, plugin):
    for token, cause in {"": "no GitLab token", "“glpat-x”": "characters that no token has"}.items():
        assert cause in await complaint(plugin("tracker", PINARD_GITLAB_TOKEN=token).account(), ConfigError)
    assert gitlab.requests == []
    assert await plugin("tracker", PINARD_GITLAB_TOKEN=f" {gitlab.token}\r\n").account() == BOT


async def test_one_rate_limit_quiets_every_project_for_as_long_as_asked(gitlab, plugin):
    gitlab.add_project("acme/web")
    other = plugin("tracker", repo="acme/web")
    gitlab.fail(429, retry_after=1)
    said = await complaint(plugin().snapshot(1), Unavailable)

    async def served():
        try:
            return await other.assigned() == []
        except Unavailable as error:
            assert str(error) == said

    await eventually(served)
    limited, after, *_ = gitlab.requests
    assert "rate limit" in said and after.at - limited.at >= 1


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("Thu, 01 Jan 2026 00:02:00 GMT", 120), ("", 60), ("999999", 3600)]
)
def test_the_wait_is_the_one_asked_for_within_bounds(header, seconds):
    assert wait_asked(header, datetime(2026, 1, 1, tzinfo=UTC)) == seconds


async def test_a_silent_server_times_out_and_the_loop_runs_meanwhile(plugin, monkeypatch):
    monkeypatch.setattr(calls, "_TIMEOUT_SECONDS", 0.3)
    asked, over = asyncio.Event(), asyncio.Event()

    async def silent(_):
        asked.set()
        await over.wait()
        return web.Response()

    async with RawTestServer(silent) as server:
        call = asyncio.create_task(plugin(host=str(server.make_url(""))).snapshot(1))
        await asked.wait()
        assert not call.done()
        assert "cannot be reached" in await complaint(call, Unavailable)
        over.set()


@pytest.mark.parametrize("status", [200, 401, 404])
async def test_a_web_page_is_not_taken_for_gitlabs_answer(plugin, status):
    async def page(_):
        return web.Response(status=status, text="\n<!DOCTYPE html>\n<p>Sign in", content_type="text/html")

    async with RawTestServer(page) as server:
        assert "Check gitlab_host" in await complaint(plugin(host=str(server.make_url(""))).snapshot(1))


async def test_the_token_does_not_follow_a_redirect_to_another_server(gitlab, plugin):
    async def redirect(request):
        return web.Response(status=302, headers={"Location": gitlab.url + request.path})

    async with RawTestServer(redirect) as server:
        await complaint(plugin("tracker", host=str(server.make_url(""))).account())
    assert [request.status for request in gitlab.requests] == [401]


async def test_a_private_authority_is_trusted_once_named_by_the_api_and_by_git(plugin, tmp_path):
    async with FakeGitLab(tmp_path / "private", tls=True) as server:
        head = server.project.push("main", {"a.txt": "text"})
        for ca, cause in {"": "is not trusted", str(server.folder / "ca.key"): "not a readable file"}.items():
            tracker = plugin("tracker", host=server.url, PINARD_GITLAB_CA=ca)
            assert cause in await complaint(tracker.account(), ConfigError)
        trusting = {"host": server.url.removeprefix("https://"), "PINARD_GITLAB_CA": str(server.ca_file)}
        assert await plugin("tracker", **trusting).account() == BOT
        scm = plugin(**trusting)
        url = await scm.push_url()
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | scm.git_env(url)
        git = await asyncio.create_subprocess_exec(
            "git", "ls-remote", url, env=env, cwd=tmp_path, stdout=asyncio.subprocess.PIPE
        )
        assert head.encode() in (await git.communicate())[0]
        for elsewhere in (url.replace("https", "http"), "https://other.invalid/a.git", "git@host:a.git"):
            assert scm.git_env(elsewhere) == {}
