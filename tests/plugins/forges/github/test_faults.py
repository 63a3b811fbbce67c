"""Addresses, bad tokens, rate limits, silence, proxies and certificates, in the shared client."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from pinard_core.model.errors import ConfigError, Refused, Unavailable
from pinard_core.plugins.forges.common import client
from pinard_core.plugins.forges.github.access import api_urls, web_url
from tests.plugins.forges.support import complaint
from tests.standins.github import BOT, FakeGitHub
from tests.support.github import propose
from tests.support.site import eventually


@pytest.mark.parametrize(
    ("host", "rest", "graphql"),
    [
        ("", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://api.github.com/", "https://api.github.com", "https://api.github.com/graphql"),
        ("acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        (" git.example.com/api/v3/", "https://git.example.com/api/v3", "https://git.example.com/api/graphql"),
    ],
)
def test_the_api_is_found_from_the_host(host, rest, graphql):
    assert api_urls(web_url(host)) == (rest, graphql)


async def test_the_apis_address_can_be_changed(github, github_plugin):
    scm = github_plugin(host="git.invalid", PINARD_GITHUB_API_URL=f"{github.url}/api/v3/")
    assert await scm.examine() == f"GitHub at https://git.invalid shows acme/api to @{BOT}."


async def test_each_fault_names_its_cause_and_clears_by_itself(github, github_plugin):
    api, scm, tracker, token = github.project, github_plugin(), github_plugin("tracker"), github.token
    pull = propose(api)

    async def words():
        attempts = (scm.snapshot(1), scm.merge(1, pull.sha, "Merge"), tracker.assigned(), tracker.issue(1))
        [said] = {await complaint(attempt) for attempt in attempts}
        return said

    github.token = "another"
    assert "it has expired" in await words()
    github.token, api.hidden = token, True
    assert "has no project acme/api" in await words()
    api.hidden = False
    for status, message, cause in (
        (502, "Server Error", "cannot be reached"),
        (403, "Resource not accessible by personal access token", "lacks a scope"),
        (403, "Resource protected by organization SAML enforcement.", "single sign-on"),
    ):
        github.fail(status, "reviews", message=message)
        assert cause in await complaint(scm.snapshot(1))
    assert "no GitHub token" in await complaint(github_plugin(PINARD_GITHUB_TOKEN="").examine(), ConfigError)
    assert (await scm.snapshot(1)).state == "open"


async def test_a_spent_quota_is_waited_out_until_its_reset(github, github_plugin):
    github.quota, github.reset_seconds, tracker = 0, 1, github_plugin("tracker")
    said = await complaint(github_plugin().snapshot(1), Unavailable)
    github.quota = 5000

    async def served():
        try:
            return await tracker.account()
        except Unavailable as error:
            assert str(error) == said

    await eventually(served)
    limited, after = github.requests
    assert "rate limit" in said and after.at - limited.at >= 1


@pytest.mark.parametrize(
    ("status", "pattern", "answer"),
    [
        (403, "events", {"message": "You have exceeded a secondary rate limit."}),
        (403, "events", {"message": "Slow down.", "headers": {"retry-after": "30"}}),
        (429, "events", {}),
        (200, "graphql", {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}),
    ],
)
async def test_any_other_rate_limit_stops_every_call(github, github_plugin, status, pattern, answer):
    github.project.open_issue("lead", "Fix it")
    github.fail(status, pattern, **answer)
    said = await complaint(github_plugin("tracker").history(1), Unavailable)
    asked = len(github.requests)
    assert "rate limit" in said and await complaint(github_plugin().examine()) == said
    assert len(github.requests) == asked


async def test_part_of_a_graphql_answer_is_not_taken_for_the_whole(github, github_plugin):
    github.project.open_issue("lead", "Fix it")
    data = {"repository": {"item": {"rows": {"pageInfo": {"hasNextPage": False}, "nodes": []}}}}
    github.fail(200, "graphql", data=data, errors=[{"message": "Something went wrong."}])
    assert "is failing" in await complaint(github_plugin("tracker").history(1), Unavailable)


async def test_silence_a_web_page_a_flood_and_a_redirect_each_fail_cleanly(
    github, github_plugin, monkeypatch
):
    monkeypatch.setattr(client, "_TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(client, "_MOST_BYTES", 1000)
    over = asyncio.Event()

    async def serve(request):
        kind = request.path.split("/")[1]
        if kind == "silent":
            await over.wait()
        if kind in ("away", "loop"):
            place = f"{github.url}/api/v3/user" if kind == "away" else request.path
            return web.Response(status=302, headers={"Location": place})
        return web.Response(text="<p>Sign in" * (1000 if kind == "flood" else 1))

    async with RawTestServer(serve) as server:

        def account(kind):
            return github_plugin("tracker", host=str(server.make_url(f"/{kind}"))).account()

        assert "cannot be reached" in await complaint(account("silent"), Unavailable)
        over.set()
        assert "too long" in await complaint(account("flood"), Refused)
        for kind in ("page", "loop"):
            assert "Check github_host" in await complaint(account(kind))
        await complaint(account("away"))
    assert [request.status for request in github.requests] == [401]


async def test_the_environments_proxy_is_used_unless_it_is_excepted(github, github_plugin, monkeypatch):
    async def proxy(request):
        return web.json_response({"login": f"proxied {request.headers['Host']}"})

    async with RawTestServer(proxy) as server:
        monkeypatch.setenv("http_proxy", str(server.make_url("")))
        monkeypatch.setenv("no_proxy", "other.invalid")
        assert await github_plugin("tracker").account() == f"proxied {github.url.removeprefix('http://')}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert await github_plugin("tracker").account() == BOT


async def test_a_private_authority_is_trusted_once_named(github_plugin, tmp_path):
    async with FakeGitHub(tmp_path / "private", tls=True) as server:
        assert "PINARD_GITHUB_CA" in await complaint(
            github_plugin("tracker", server.url).account(), ConfigError
        )
        assert (
            await github_plugin("tracker", server.url, PINARD_GITHUB_CA=str(server.ca_file)).account() == BOT
        )
