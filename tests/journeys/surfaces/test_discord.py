"""What only Discord does to the bot, as a whole process."""

import os
import signal

import pytest

from tests.journeys.surfaces.platforms import OnDiscord, OnSlack
from tests.journeys.surfaces.team import start
from tests.support.site import eventually


async def alone(site, discord):
    await start(site, discord=discord)
    return await OnDiscord(discord).ready()


async def problem(site, words):
    """Wait until `pinard status` would show the words."""

    async def reported():
        return any(words in text for health in await site.bus.health() for text in health.problems.values())

    await eventually(reported, f"a problem with {words!r}")


async def test_replies_made_while_the_bot_is_down_arrive_once_and_in_order_and_buttons_last(site, discord):
    chat = await alone(site, discord)
    thread = await chat.spawn("Begin")
    await chat.reply(thread, "!run echo reply 0")
    card = await chat.posted(thread, "", button="Allow")

    discord.fail("get_bot_gateway", times=None, status=503)
    await site.crash("bot")
    await chat.until(lambda: not discord.open_sockets)
    missed = [await chat.reply(thread, f"reply {number}") for number in (1, 2, 3)]
    discord.archive(thread.root)
    discord.heal()
    # So that a live reply arrives while the history is being read.
    discord.delay("list_messages", 0.5)
    await chat.ready()
    await chat.reply(thread, "reply 4")
    await chat.click(card, "Allow")
    await chat.posted(thread, "echo: reply 4")

    assert [prompt[-7:] for prompt in site.prompts[1:]] == [f"reply {number}" for number in range(5)]
    for reply in missed:
        await chat.receipt(reply, "done")
    assert chat.roots() == [thread.root]
    assert chat.posts(thread, "Allowed by lead") == [card]


@pytest.mark.long
async def test_a_click_while_the_daemon_is_stalled_is_acknowledged_and_then_counts_once(site, discord):
    chat = await alone(site, discord)
    thread = await chat.spawn("Begin\n!run true\n!say Ran.")
    card = await chat.posted(thread, "", button="Allow")
    daemon = site.pid("daemon")
    os.kill(daemon, signal.SIGSTOP)
    try:
        # Each fails unless it is acknowledged within Discord's 3 s.
        await chat.click(card, "Allow")
        await chat.click(card, "Allow")
        assert "Allow" in card.buttons
    finally:
        os.kill(daemon, signal.SIGCONT)
    await chat.closed(card, "Allowed by lead")
    await chat.posted(thread, "Ran.")
    assert len(chat.posts(thread, "Ran.")) == 1


@pytest.mark.long
async def test_an_archived_thread_is_reopened_and_a_late_answer_outlasts_its_token(site, discord):
    chat = await alone(site, discord)
    go = site.folder / "go"
    thread = await chat.spawn(f"Begin\n!run true\n!wait {go}\n!say Woken.")
    card = await chat.posted(thread, "", button="Allow")
    assert await discord.complete(chat.user, "spawn", "project", "a") == ["api"]
    assert await discord.complete(chat.user, "kill", "session", "") == [thread.session]

    # An edit, which Discord refuses in an archived thread.
    discord.archive(thread.root)
    await site.decide(await site.ask("permission"), "allow")
    await chat.closed(card, "Allowed by")
    discord.archive(thread.root)
    go.touch()
    await chat.posted(thread, "Woken.")
    discord.archive(thread.root)
    await chat.receipt(await chat.reply(thread, "still there?"), "done")

    discord.delay("follow_up", 0.5)
    await chat.command("status")
    discord.expire_tokens()
    assert (await chat.told("1 session")).only_for == chat.user


@pytest.mark.long
async def test_without_the_message_content_intent_commands_and_mentions_work(site, discord):
    discord.message_content = False
    chat = await alone(site, discord)
    thread = await chat.spawn("Begin")
    await chat.reply(thread, "hidden from the bot")
    await chat.told("Message Content Intent")
    await chat.mention("in plain sight", thread)
    await chat.posted(thread, "echo: in plain sight")

    assert len(site.prompts) == 2
    assert "Message Content Intent" in (await site.pinard("status")).out


@pytest.mark.long
async def test_a_wrong_discord_token_is_named_and_slack_works_on(site, slack, discord):
    await start(site, slack=slack, discord=discord, env={"DISCORD_TOKEN": slack.env["SLACK_BOT_TOKEN"]})
    chat = await OnSlack(slack).ready()
    await chat.posted(await chat.spawn("Begin"), "echo: Begin")
    await problem(site, "DISCORD_TOKEN is a Slack token")
    assert discord.calls == []


@pytest.mark.long
async def test_a_revoked_slack_token_is_named_and_discord_works_on(site, slack, discord):
    await start(site, slack=slack, discord=discord, env={"SLACK_BOT_TOKEN": "xoxb-revoked"})
    chat = await OnDiscord(discord).ready()
    await chat.posted(await chat.spawn("Begin"), "echo: Begin")
    await problem(site, "SLACK_BOT_TOKEN")


@pytest.mark.long
async def test_a_platform_that_is_down_holds_up_no_other_and_catches_up(site, slack, discord):
    discord.fail("get_me", times=None, status=503)
    await start(site, slack=slack, discord=discord)
    here, there = await OnSlack(slack).ready(), OnDiscord(discord)
    thread = await here.spawn("Begin\n!run true")
    card = await here.posted(thread, "", button="Allow")
    await problem(site, "Discord")

    discord.heal()
    await there.click(await there.posted(await there.thread(thread.session), "", button="Allow"), "Allow")
    await here.closed(card, "Allowed by lead")


@pytest.mark.long
async def test_dropped_sockets_lost_answers_and_rate_limits_neither_lose_nor_repeat(site, discord):
    chat = await alone(site, discord)
    thread = await chat.spawn("Begin")
    await chat.posted(thread, "echo: Begin")
    faults = [
        discord.drop_sockets,
        lambda: discord.drop_sockets(resumable=False),
        lambda: discord.fail("create_message", after_effect=True, match="echo: reply 2"),
        lambda: discord.fail("create_message", after_effect=True, status=503, match="echo: reply 3"),
        lambda: discord.rate_limit(thread.root.thread.id, calls=1, seconds=2),
        lambda: None,
    ]
    for number, fault in enumerate(faults):
        fault()
        await chat.reply(thread, f"reply {number}")
        await chat.posted(thread, f"echo: reply {number}")

    texts = [f"reply {number}" for number in range(len(faults))]
    assert [prompt[-7:] for prompt in site.prompts[1:]] == texts
    assert [post.text.rpartition("echo: ")[2] for post in chat.posts(thread, "echo: reply")] == texts
    await chat.until(lambda: any(call.error == "429" for call in discord.calls))
    assert discord.open_sockets == 1
