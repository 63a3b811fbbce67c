"""`pinard setup`, on the whole system."""

import asyncio
import os
import pty
import re
import termios
from urllib.parse import parse_qs

import pytest

from pinard_core.config_files.loader import load
from tests.standins.discord import APP, FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.site import PATIENCE, eventually

PIPE = asyncio.subprocess.PIPE
CODE = r"/pinard claim (\S+)"


@pytest.fixture
async def slack(site):
    async with FakeSlack() as slack:
        site.env["PINARD_SLACK_API_URL"] = slack.env["PINARD_SLACK_API_URL"]
        slack.tokens = [slack.env["SLACK_BOT_TOKEN"], slack.env["SLACK_APP_TOKEN"]]
        yield slack
    assert slack.violations == []


async def answer(chat, user, *typed, **options):
    before = len(chat.private(user))
    await chat.command(user, *typed, **options)
    # Discord shows an empty message while the answer is deferred.
    return await chat.until(lambda: "".join(m.text for m in chat.private(user)[before:]), timeout=PATIENCE)


async def test_from_init_to_a_team_that_spawns(site, slack):
    site.use_defaults()
    await site.pinard("init", site.repo)
    with (site.root / "vignes.yaml").open("a") as file:
        file.write(f"agent: puppet\nagents: {site.config['agents']}\nsandbox_write: [{site.shared}]\n")
    setup = await site.start("setup", "slack", stdin=PIPE, stdout=PIPE, stderr=asyncio.subprocess.STDOUT)
    setup.stdin.write("\n".join(slack.tokens).encode())
    setup.stdin.close()
    printed = (await setup.stdout.readuntil(b"Waiting for it")).decode()
    code = re.search(CODE, printed)[1]

    assert "not the code" in await answer(slack, "U0SAM", "claim AAAA-AAAA-AAAA")
    assert "You are lead, an admin" in await answer(slack, "U0LEAD", f"claim {code} lead")
    assert "U0LEAD typed the code" in (await setup.stdout.read()).decode()
    assert await setup.wait() == 0
    assert "been used" in await answer(slack, "U0SAM", f"claim {code}")
    assert load(site.vignoble).chat.slack.channel == slack.channel

    assert "bound to api" in await answer(slack, "U0LEAD", "bind api")
    assert "Added sam" in await answer(slack, "U0LEAD", "person add <@U0SAM> operator")
    assert "admin role" in await answer(slack, "U0SAM", "person change sam admin")
    await slack.command("U0SAM", "spawn fix the tests")
    await site.prompted("fix the tests")
    assert "sam: operator" in await answer(slack, "U0SAM", "people")
    await answer(slack, "U0LEAD", "person remove sam")
    assert "does not know you" in await answer(slack, "U0SAM", "status")

    assert "# `pinard check` validates" in (site.root / "vignes.yaml").read_text()
    await eventually(lambda: any(entry["action"] == "claim" for entry in site.audit()))
    assert code not in str(site.audit())
    assert not any(token in printed for token in slack.tokens)


async def test_swapped_tokens_are_named_and_nothing_is_stored(site, slack):
    site.configure()
    ran = await site.pinard("setup", "slack", stdin="\n".join(reversed(slack.tokens)), status=2)
    assert "swapped" in ran.err
    assert not site.vignoble.env_file.exists()


@pytest.mark.long
async def test_at_a_terminal_tokens_do_not_show_and_a_running_pinard_restarts_in_place(site, slack):
    await site.up()
    ours, theirs = pty.openpty()
    shown = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: shown.extend(os.read(ours, 65536)))
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    setup = await site.start("setup", "slack", "--no-wait", start_new_session=True, **terminal)
    try:
        for count, typed in enumerate(["xoxb-revoked", slack.tokens[1], slack.tokens[0], ""], 1):
            await eventually(lambda count=count: len(re.findall(rb"\); \w[^\n]*:", shown)) == count)
            await eventually(lambda: not termios.tcgetattr(ours)[3] & termios.ECHO)
            os.write(ours, f"{typed}\n".encode())
        code = (await eventually(lambda: re.search(CODE + r"\s", shown.decode(errors="replace"))))[1]
        assert await setup.wait() == 0
    finally:
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)
    assert b"Slack refused SLACK_BOT_TOKEN" in shown
    assert not any(token.encode() in shown for token in slack.tokens)
    assert site.pid("up") == site.supervisor.pid
    assert "an admin" in await answer(slack, "U0LEAD", f"claim {code}")


@pytest.mark.long
async def test_discord_is_added_to_the_admin_who_says_it_is_theirs(site, slack):
    await site.up(env=slack.env, people={"lead": {"role": "admin", "slack": "U0LEAD"}})
    async with FakeDiscord() as discord:
        site.vignoble.env_file.write_text(f"PINARD_DISCORD_API_URL={discord.env['PINARD_DISCORD_API_URL']}\n")
        printed = (await site.pinard("setup", "discord", "--no-wait", stdin=discord.env["DISCORD_TOKEN"])).out
        link = parse_qs(re.search(r"oauth2/authorize\?(\S+)", printed)[1])
        assert (link["client_id"], int(link["permissions"][0]) & 8) == ([APP], 0)
        code = re.search(CODE, printed)[1]
        await discord.until(lambda: discord.open_sockets and discord.commands, timeout=PATIENCE)

        assert "Are you lead?" in await answer(discord, "1001", "claim", code=code)
        assert "Someone else" in await answer(discord, "1002", "claim", code=code, who="lead")
        assert "You are lead" in await answer(discord, "1001", "claim", code=code, who="lead")
        added = await answer(discord, "1001", "person", action="add", who="<@1002>", details="sam operator")
        assert "Added sam" in added
        await answer(discord, "1001", "bind", project="api")
        assert "no project 'web'" in await answer(discord, "1002", "spawn", project="web", task="fix it")
        await discord.command("1002", "spawn", task="fix the tests")
        await site.prompted("fix the tests")
        assert "slack U0LEAD, discord 1001" in await answer(slack, "U0LEAD", "people")
        assert discord.violations == []
