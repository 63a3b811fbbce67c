"""From an assigned issue to a green default branch, on a real Gitea."""

import socket

import pytest

from pinard_core.model.events import NeedsApproval
from pinard_core.model.forge import Checks
from pinard_core.model.sessions import Session
from tests.plugins.forges.gitea.people import BOT, ROLES
from tests.plugins.forges.gitea.runner import Runner, workflow
from tests.plugins.forges.gitea.server import OWNER
from tests.support.site import eventually

pytestmark = pytest.mark.agents

SECRET = "a-secret-for-this-test"


async def serve(site, gitea, poll_seconds, **settings):
    """A public repository with the site's main branch, and Pinard running on it."""
    project, token = await gitea.project(), await gitea.token()
    await project.call(OWNER, "PATCH", "", private=False)
    site.git("push", "-q", project.url.replace("://", f"://{BOT}:{token}@"), "main")
    site.git("remote", "add", "origin", f"{project.url}.git")
    await site.up(
        env={"PINARD_GITEA_TOKEN": token, "PINARD_GITEA_WEBHOOK_SECRET": SECRET},
        vigne={"repo": project.path, "scm": "gitea"},
        gitea_host=gitea.url,
        people={name: {"role": role, "gitea": name} for name, role in ROLES.items()},
        poll_seconds=poll_seconds,
        **settings,
    )
    return project


async def test_an_assigned_issue_is_fixed_reviewed_and_merged(site, gitea):
    (site.repo / ".gitea/workflows").mkdir(parents=True)
    site.commit(".gitea/workflows/ci.yml", workflow("{pull_request: {}, push: {branches: [main]}}"))
    api = await serve(site, gitea, 0.3)
    runner = await Runner(api).register()
    await runner.finish(await runner.take(), "success")

    async def pushed(text):
        async def there():
            return await api.read((await api.get("pulls/2"))["head"]["sha"], "greeting.txt") == text

        await eventually(there, f"{text!r} is pushed")

    issue = await api.issue("lead", "Greet the visitor", "!commit greeting.txt helo", assigner="lead")
    # The puppet obeys what it is quoted, so the fix proves that the job's log reached it.
    await runner.finish(await runner.take(), "failure", "misspelt greeting\n!commit greeting.txt hello")
    await site.prompted("misspelt greeting")
    await pushed("hello")
    await runner.finish(await runner.take(), "success")
    outdated = await site.ask("needs_approval")
    [session] = site.view.live(Session).values()

    review = "Louder, please.\n!commit greeting.txt HELLO\n!say It is in capitals now."
    made = await api.review("operator", 2, lines=[("greeting.txt", 1, review)])
    assert "greeting.txt" in (await site.prompted("Louder, please.")).partition("Louder")[0]
    await pushed("HELLO")
    await site.closed(outdated)

    async def answers():
        reviews = await api.get("pulls/2/reviews")
        return [one for one in reviews if (one["user"]["login"], one["state"]) == (BOT, "COMMENT")]

    [answer] = await eventually(answers, "the review is answered")
    [said] = await api.get(f"pulls/2/reviews/{answer['id']}/comments")
    assert (said["path"], said["position"]) == ("greeting.txt", 1)
    assert "It is in capitals now" in said["body"]
    [asked] = await api.get(f"pulls/2/reviews/{made['id']}/comments")
    await api.resolve("operator", asked["id"])
    await runner.finish(await runner.take(), "success")

    await site.session(session.id, lambda s: not s.merge_request.seen.unresolved_discussions)
    await site.decide(await site.ask("needs_approval"), "approve")
    after = await runner.take()
    assert await api.read("main", "greeting.txt") == "HELLO"
    assert not (await site.session(session.id, status="merged")).ended
    await runner.finish(after, "success")
    done = await site.session(session.id, state="done")
    assert done.merge_request.seen.target_pipeline.checks is Checks.PASSED
    assert (await api.get(f"issues/{issue}"))["state"] == "closed"
    assert [branch["name"] for branch in await api.get("branches")] == ["main"]
    assert (len(site.prompts), len(await answers())) == (3, 1)


async def test_one_click_merges_under_protection_squash_only_and_an_outdated_branch(site, gitea):
    api = await serve(site, gitea, 0.3)
    await api.allow_only("allow_squash_merge")
    checks = {"enable_status_check": True, "status_check_contexts": ["ci"]}
    await api.protect(required_approvals=1, block_on_outdated_branch=True, enable_push=True, **checks)
    id = await site.spawn("Greet the visitor\n!commit greeting.txt hello")
    approved = (await site.session(id, lambda it: it.merge_request)).merge_request.seen.head
    later = await api.commit("main", "other.txt", "someone else's")
    await api.status(approved, "success")

    card = await site.ask("needs_approval")
    assert any("lacks an approval" in part.text for part in card.parts)
    await site.decide(card, "approve")
    await api.review("lead", 1, "APPROVED")
    updated = (await site.session(id, lambda it: it.merge_request.seen.head != approved)).merge_request.seen
    assert await api.tip("main") == later
    await api.status(updated.head, "success")

    await site.session(id, status="merged")
    landed = await api.get(f"git/commits/{await api.tip('main')}")
    assert [parent["sha"] for parent in landed["parents"]] == [later]
    assert landed["commit"]["message"].startswith(f"{updated.title} (#1)\n")
    assert await api.read("main", "greeting.txt") == "hello"
    await api.status(landed["sha"], "success")
    await site.session(id, state="done")
    assert (len(await site.events(id, NeedsApproval)), site.asks()) == (1, [])


async def test_giteas_webhook_brings_a_comment_with_no_poll_due(site, gitea):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    api = await serve(site, gitea, 3600, webhooks={"port": port})
    hook = {"url": f"http://127.0.0.1:{port}/gitea", "content_type": "json", "secret": SECRET}
    events = ["push", "issues", "pull_request", "status"]
    await api.call(OWNER, "POST", "hooks", type="gitea", active=True, events=events, config=hook)

    await api.issue("lead", "Greet the visitor", "!commit greeting.txt hello", assigner="lead")
    await site.ask("needs_approval")
    await api.comment("operator", 2, "Why so quiet?")
    await site.prompted("Why so quiet?")
