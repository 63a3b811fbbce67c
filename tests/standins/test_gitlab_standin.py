"""The stand-in, through real python-gitlab and git."""

import asyncio

import pytest
from gitlab import Gitlab, GitlabError

from tests.standins.gitlab import FakeGitLab


@pytest.fixture
async def server(tmp_path):
    async with FakeGitLab(tmp_path / "gitlab", tls=True) as server:
        server.project.push("main", {"a.txt": "one\n"})
        server.project.push("fix", {"a.txt": "two\n"})
        yield server


async def as_client(server, steps):
    with Gitlab(server.url, private_token=server.token, ssl_verify=str(server.ca_file), timeout=30) as client:
        client.session.trust_env = False
        await asyncio.to_thread(steps, server.project, client.projects.get("acme/api", lazy=True))


def status_of(call, **arguments):
    with pytest.raises(GitlabError) as caught:
        call(**arguments)
    return caught.value.response_code


async def test_a_merge_takes_only_the_named_head_of_a_mergeable_request(server):
    def steps(api, remote):
        mr = remote.mergerequests.create(
            {"source_branch": "fix", "target_branch": "main", "title": "Draft: x"}
        )
        assert status_of(mr.merge, sha=mr.sha) == 405
        api.edit(api.merge_requests[1], "lead", title="x")
        head = api.push("fix", {"b.txt": "new\n"})
        assert status_of(mr.merge, sha=mr.sha) == 409
        api.push("main", {"a.txt": "three\n"})
        assert remote.mergerequests.get(1).has_conflicts
        assert status_of(mr.merge, sha=head) == 405
        api.push("main", {"a.txt": "one\n"})
        assert mr.merge(sha=head)["merge_commit_sha"] == api.head("main")
        assert api.read("main", "a.txt") == "two"

    await as_client(server, steps)
    assert server.violations == []


async def test_lists_page_and_what_a_client_should_not_send_is_recorded(server):
    def steps(api, remote):
        for number in range(45):
            api.open_issue("lead", f"Issue {number}")
        assert len(remote.issues.list(get_all=True, scope="assigned_to_me")) == 45
        assert len(server.requests) == 3
        assert [issue.iid for issue in remote.issues.list(iids=[2, 7])] == [7, 2]
        assert status_of(remote.issues.list, updated_since="2020-01-01") == 400
        remote.issues.get(1).notes.create({"body": "/close\n@all `@lead`\n```\n/merge\n```"})

    await as_client(server, steps)
    assert (len(server.violations), server.quick_actions, server.mentions) == (1, ["/close"], ["@all"])


async def test_a_pipeline_leaves_its_merge_request_unmoved_and_hides_its_children(server):
    def steps(api, remote):
        mr = api.open_merge_request("lead", "fix", "x")
        before = remote.mergerequests.get(1).updated_at
        api.add_child(api.run_pipeline(mr, "failed"), "failed", log="boom")
        assert remote.mergerequests.get(1).updated_at == before
        [parent] = remote.pipelines.list(sha=mr.sha)
        [bridge] = parent.bridges.list()
        [job] = remote.pipelines.get(bridge.downstream_pipeline["id"]).jobs.list(scope="failed")
        assert b"boom\nsection_end" in remote.jobs.get(job.id, lazy=True).trace()

    await as_client(server, steps)
    assert server.violations == []


async def test_git_needs_the_token_and_a_push_moves_the_head(server, site):
    mr = server.project.open_merge_request("lead", "fix", "x")
    site.env |= {"GIT_SSL_CAINFO": str(server.ca_file), "GIT_TERMINAL_PROMPT": "0"}

    def git(password, verb, *words):
        url = server.project.http_url.replace("://", f"://oauth2:{password}@")
        return asyncio.to_thread(site.git, verb, url, *words)

    with pytest.raises(AssertionError, match="Authentication failed"):
        await git("wrong", "fetch", "fix")
    await git(server.token, "fetch", "fix:fix")
    site.git("checkout", "-q", "fix")
    head = site.commit("b.txt", "new\n")
    await git(server.token, "push", "fix")
    assert mr.sha == head
