"""Continuing people's pull requests, on a real Gitea."""

import pytest

from pinard_core.features.mentions import views
from tests.plugins.forges.gitea.people import BOT, Project
from tests.plugins.forges.gitea.test_journey import serve
from tests.support.site import eventually

pytestmark = pytest.mark.agents


async def test_a_mention_and_a_spawn_continue_pull_requests_even_with_a_conflict(site, gitea):
    api = await serve(site, gitea, 0.3)
    await api.propose("first", "a.txt", "one")
    await api.propose("second", "README.md", "theirs")
    await api.commit("main", "README.md", "ours")
    issue = await api.issue("lead", "Not a pull request")
    await eventually(lambda: list(site.root.glob(".state/mention_cursors/*.json")), "Pinard has looked")

    async def pushed(branch):
        return await api.read(await api.tip(branch), "b.txt") == "done"

    async def answers(number):
        comments = await api.get(f"issues/{number}/comments")
        return [one["body"].partition("\n")[0] for one in comments if one["user"]["login"] == BOT]

    await api.comment("lead", issue, f"@{BOT} On an issue")
    await api.comment("viewer", 1, f"@{BOT} From a viewer")
    await api.comment("operator", 1, f"@{BOT} Finish\r\n!commit b.txt done")
    await eventually(lambda: pushed("first"))
    assert await eventually(lambda: answers(1)) == [views.STARTED]

    await site.spawn(f"{api.url}/pulls/2 Finish\n!commit b.txt done")
    await eventually(lambda: pushed("second"))
    assert not any("a viewer" in prompt or "an issue" in prompt for prompt in site.prompts)


async def test_a_forks_head_is_kept_in_the_project_itself(gitea, project, plugin):
    fork = Project(
        gitea, (await project.call("lead", "POST", "forks", name=f"f{project.path[-6:]}"))["full_name"]
    )
    head = await fork.commit("theirs", "a.txt", "two", start="main")
    await project.call("lead", "POST", "pulls", head="lead:theirs", base="main", title="Fix", body="Why")
    seen = await plugin().overview(1)
    assert (seen.from_fork, seen.author, seen.description, seen.head) == (True, "lead", "Why", head)
    [ref] = await project.get(f"git/{seen.head_ref}")
    assert ref["object"]["sha"] == head
