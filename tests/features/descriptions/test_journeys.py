"""Whole installations: words and credit on GitLab and the local forge, and screenshots on each surface."""

import json
import re

import aiohttp
import pytest

from pinard_core.model.commands import Commit
from pinard_core.model.events import Notice
from tests.bot.web.test_auth import LINK, Visitor
from tests.features.webhooks.sending import free_port
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack
from tests.journeys.surfaces.team import start, strictly
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.gitlab import merge_request, use_gitlab

pytestmark = pytest.mark.long


def describe(title, description):
    return f"!tool describe {json.dumps({'title': title, 'description': description})}"


async def test_on_gitlab_the_agent_writes_and_a_person_has_the_last_word(site, gitlab):
    (site.repo / ".gitlab/merge_request_templates").mkdir(parents=True)
    site.commit(".gitlab/merge_request_templates/Default.md", "\ufeff## Risk to cellars\r\n")
    api = use_gitlab(site, gitlab)
    await site.up(env={"MY_TOKEN": "the-tests-own-secret"})
    said = "## Risk\nNone, @all. Fixes #99, the-tests-own-secret\n/merge"
    api.open_issue("lead", "pls fix", f"!commit a.txt one\n{describe('Keep the query', said)}")
    mr = await merge_request(api)
    id = mr.source_branch.removeprefix("pinard/")
    assert "## Risk to cellars\\n" in site.log.read_text()
    assert (mr.title, mr.description[:7]) == ("Keep the query", "## Risk")
    assert re.findall(r"(?:Closes|Fixes) #\d+", mr.description) == ["Closes #1"]
    assert "own-secret" not in mr.description
    email = f"{gitlab.user('lead')}-lead@users.noreply.127.0.0.1"
    assert api.repository.git("log", "-1", "--format=%an %ae", mr.sha).strip() == f"Lead {email}"

    api.edit(mr, "lead", description=mr.description.replace("None", "Some"))
    await site.send(id, f"{describe('Keep the whole query', 'Fuller.')}\n!say saved\n!wait {site.folder}/go")
    await site.session(id, lambda session: session.write_up.description == "Fuller.")
    await site.crash("daemon")
    (site.folder / "go").touch()
    await site.event(id, Notice, lambda notice: "a new description" in notice.model_dump_json())
    assert (mr.title, mr.description[:12]) == ("Keep the whole query", "## Risk\nSome")

    # The session is busy past the merge, so its next commit gets a new request.
    await site.send(id, f"!wait {site.folder}/merged\n!commit b.txt two")
    api.run_pipeline(mr, "success")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, merged=True)
    message = api.repository.git("log", "-1", "--format=%B", "main")
    assert ": Keep the whole query\n" in message and f"Co-authored-by: Lead <{email}>" in message
    (site.folder / "merged").touch()
    second = await merge_request(api, 2)
    assert second.title == api.repository.git("log", "-1", "--format=%s", second.sha).strip()
    assert second.description.startswith("committed b.txt")


async def test_confined_on_the_local_forge_from_the_shell(site):
    site.use_defaults()
    site.git("config", "user.name", "The Operator")
    site.git("config", "user.email", "operator@example.invalid")
    await site.up(people={"tester": {"role": "admin", "email": "asker@example.invalid"}})
    id = await site.spawn("a private matter\n!do echo one > a.txt", private=True)
    await site.session(id, lambda session: session.work.uncommitted)
    await site.command(Commit, session=id)
    await site.session(id, lambda session: session.merge_request and session.work_title == "Change a.txt")
    assert "at least 1 character" in await site.does(id, "pinard report describe ' ' text")
    await site.does(id, "echo two > b.txt; git add b.txt; git commit -m Second")
    await site.does(id, "printf -- '- one\\n- two' | pinard report describe 'Add both files' -")
    session = await site.session(id, work_title="Add both files")
    await site.decide(
        await site.ask("needs_approval", lambda a: a.details.commit == session.work.head), "approve"
    )
    await site.session(id, status="merged")
    assert site.git("log", "-1", "--format=%B").startswith(
        f"Merge pinard/{id}: Add both files\n\n- one\n- two"
    )
    assert "private matter" not in site.git("log")
    people = site.git("log", "--format=%an %ae, %cn", "main^..main^2").splitlines()
    assert people == ["tester asker@example.invalid, The Operator"] * 2


def shoot(name):
    return f"!do printf '\\211PNG {name}' > $TMPDIR/{name}.png; pinard report share $TMPDIR/{name}.png"


async def test_the_card_shows_the_screenshots_of_its_commit(site, dashboard):
    async with (
        strictly(FakeSlack()) as slack,
        strictly(FakeDiscord()) as discord,
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http,
    ):
        await start(site, slack=slack, discord=discord, dashboard={"port": (port := free_port())})
        chats = [await OnSlack(slack).ready(), await OnDiscord(discord).ready()]
        id = await site.spawn(f"Restyle\n{shoot('one')}\n!commit a.txt one")
        threads = [await chat.thread(id) for chat in chats]

        async def shown(name):
            """What the cards that name this file hold, in Slack and in Discord."""
            ours, theirs = [
                await chat.posted(thread, name, "Approve and merge")
                for chat, thread in zip(chats, threads, strict=True)
            ]
            files = {file.id: file.content for file in slack.uploads}
            in_slack = [files[block["slack_file"]["id"]] for block in ours.blocks if block["type"] == "image"]
            assert in_slack == [file.content for file in theirs.files]
            return [content.split()[1].decode() for content in in_slack]

        assert await shown("one.png") == ["one"]
        await site.send(id, f"!commit a.txt two\n{shoot('two')}")
        assert await shown("two.png") == ["two"]
        await site.crash("daemon")
        await site.send(id, shoot("three") + " --caption 'On a phone'")
        assert await shown("three.png") == ["two", "three"]
        assert "screenshots:\n  │ two.png\n  │ three.png: On a phone" in (await site.pinard("asks")).out

        visitor = Visitor(http, f"http://127.0.0.1:{port}")
        [image, _] = [image for part in (await site.ask("needs_approval")).parts for image in part.images]
        path = f"/images/{image.file.id}"
        await visitor.fetch(LINK.search((await site.pinard("dashboard")).out)[0].removeprefix(visitor.url))
        assert path in await (await visitor.fetch("/asks")).text()
        signed_in = {"cookie": visitor.cookie, "x-pinard-key": visitor.key}
        async with http.get(visitor.url + path, headers=signed_in) as answer:
            assert (answer.content_type, await answer.read()) == ("image/png", b"\x89PNG two")
        assert await Visitor(http, visitor.url).status(path, cookie=visitor.cookie) == 401
        page = await dashboard.blank()
        await page.goto(await dashboard.link())
        await page.goto(f"{visitor.url}/asks")
        await page.locator(".screenshot img[src^='blob:']").first.wait_for(state="attached")
        assert dashboard.errors == []

        slack.fail("chat.postMessage", error="invalid_blocks", match="slack_file", times=9)
        await site.send(id, f"!commit a.txt refused\n{shoot('four')}")
        card = await chats[0].posted(threads[0], "four.png", "Approve and merge")
        assert "image" not in [block["type"] for block in card.blocks]

        await site.send(id, "!commit a.txt three")
        head = (await site.session(id, lambda s: s.work.head != s.screenshots.commit)).work.head
        assert await shown(head[:12]) == []
        assert await visitor.status(path) == 404
