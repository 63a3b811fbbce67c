"""A team's conversation with its agents: the same on Slack, on Discord and in the terminal.

One system serves all three, and every test here, because starting it costs more than any of them.
"""

import copy
from types import SimpleNamespace

import pytest
import pytest_asyncio

from pinard_core.model.commands import Kill
from pinard_core.model.sessions import Session
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack, Thread
from tests.journeys.surfaces.team import start, strictly
from tests.journeys.surfaces.terminal import AtTerminal
from tests.standins import puppet
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.site import PATIENCE, Site

pytestmark = pytest.mark.asyncio(loop_scope="module")
# The terminal has one person, and no mentions.
on_platforms = pytest.mark.parametrize("chat", ["slack", "discord"], indirect=True)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def system(tmp_path_factory):
    async with strictly(FakeSlack()) as slack, strictly(FakeDiscord()) as discord:
        site = Site(tmp_path_factory.mktemp("surfaces"))
        try:
            await start(site, slack=slack, discord=discord)
            yield SimpleNamespace(site=site, slack=slack, discord=discord)
        finally:
            await site.close()


@pytest_asyncio.fixture(loop_scope="module")
async def site(system):
    """The shared site, with no session and no prompt left from another test."""
    site = system.site
    site.log.write_text("")
    yield site
    for id in list(site.view.live(Session)):
        await site.command(Kill, session=id)
    await site.view.until(lambda: not site.view.live(Session), PATIENCE)
    assert system.slack.violations == system.discord.violations == []


@pytest_asyncio.fixture(loop_scope="module", params=["slack", "discord", "terminal"])
async def chat(request, system, site):
    if request.param == "terminal":
        async with AtTerminal(site).running() as terminal:
            yield terminal
    else:
        driver = {"slack": OnSlack, "discord": OnDiscord}[request.param]
        yield await driver(getattr(system, request.param)).ready()


def unwrapped(text):
    return "".join(text.split())


async def test_a_thread_steers_its_agent_in_order_with_receipts(chat, site, tmp_path):
    thread = await chat.spawn(f"Hold on\n!stream 3\n!wait {tmp_path / 'go'}")
    await chat.progress(thread, "0 1 2")

    texts = ["first: “quoted” & <b> $(date)", "second\n    indented", "stop using tabs"]
    await chat.reply(thread, "aside lunch?")
    replies = [await chat.reply(thread, text) for text in texts]
    for reply in replies:
        await chat.receipt(reply, "queued")
    (tmp_path / "go").touch()
    for reply in replies:
        await chat.receipt(reply, "done")

    assert [prompt[-len(text) :] for prompt, text in zip(site.prompts[1:], texts, strict=True)] == texts
    await chat.status(thread, "Ready for more")
    await chat.posted(thread, "echo: stop using tabs")
    assert len(chat.posts(thread, "0 1 2")) == len(chat.posts(thread, "echo: stop using tabs")) == 1
    assert not chat.posts(thread, "From ")

    await chat.command("send", f"“{thread.session[-6:]}”", "from afar")
    await chat.posted(thread, "echo: from afar")
    assert chat.posts(thread, f"From {chat.name}")
    assert len(chat.roots_of(thread.session)) == 1


async def test_a_side_question_is_answered_in_mid_turn_and_stop_interrupts(chat, site, tmp_path):
    thread = await chat.spawn(f"Wait here\n!wait {tmp_path / 'never'}")
    await site.prompted("Wait here")
    await chat.status(thread, "Working")
    await chat.reply(thread, "BTW, why tabs?")
    answer = await chat.posted(thread, "echo: why tabs?", button="Pass on as an instruction")
    assert site.view.current(Session, thread.session).busy

    await chat.click(answer, "Pass on as an instruction")
    await chat.told("Queued for")
    await chat.click(answer, "Pass on as an instruction")
    await chat.told("passed on already")

    stop = await chat.reply(thread, "Stop.")
    await chat.posted(thread, "echo: Answer: echo: why tabs?")
    await chat.receipt(stop, "done")
    # The next message was waiting, so nobody is asked to reply.
    assert not chat.posts(thread, "Interrupted")


async def test_a_permission_is_decided_by_its_button_and_is_never_cut_in_silence(chat, site):
    thread = await chat.spawn("Look around\n!run echo $((6 * 7))th")
    card = await chat.posted(thread, "echo $((6 * 7))th", button="Allow")
    await chat.command("asks")
    assert (await chat.told("echo $((6 * 7))th", button="Allow")).buttons == card.buttons
    await chat.click(card, "Allow")
    await chat.closed(card, f"Allowed by {chat.name}")
    await chat.posted(thread, "42th")

    # Longer than a card on either platform, and than anyone can type in Discord.
    command = f"echo {'x' * 20_000}; echo the end"
    await site.send(thread.session, f"!run {command}")
    card = await chat.posted(thread, "xxxx", button="Deny")
    assert "the end" in card or "cut short" in card
    assert unwrapped(command) in unwrapped(chat.whole(thread))
    await chat.click(card, "Deny")
    await chat.posted(thread, "denied")


@pytest.mark.long
async def test_changes_are_requested_in_a_form_and_the_next_commit_is_merged(chat, site):
    file = f"{chat.surface}.txt"
    thread = await chat.spawn(f"Write it\n!commit {file} one")
    first = await chat.posted(thread, "", button="Request changes")
    await chat.answer(first, "Request changes", f"Not that.\n!commit {file} two")
    await chat.closed(first, f"Changes requested by {chat.name}")

    def newer():
        return [
            post for post in chat.posts(thread) if "Approve and merge" in post.buttons and post is not first
        ]

    await chat.click((await chat.until(newer))[0], "Approve and merge")
    await site.session(thread.session, state="done")
    assert site.git("show", f"main:{file}") == "two"


@pytest.mark.long
async def test_long_answers_arrive_whole_and_secrets_do_not(chat, site):
    thread = await chat.spawn("Talk\n!say ```\n!repeat 1500 a_line()\\n\n!say ```\n!repeat 2 Over.")
    await chat.reply(thread, "!repeat 20000 word,")
    tokens = [site.env[name] for name in ("SLACK_BOT_TOKEN", "DISCORD_TOKEN")]
    await chat.reply(thread, f"!say they are {' and '.join(tokens)}")
    await chat.posted(thread, "they are [redacted] and [redacted]")

    answers = chat.whole(thread)
    assert "Over.Over." in answers
    assert "a_line()" * 1500 in unwrapped(answers).replace("`", "")
    assert "word," * 20_000 in unwrapped(answers)

    await chat.reply(thread, "!error out of credit")
    assert "out of credit" in await chat.posted(thread, "The turn failed")


@pytest.mark.long
async def test_a_message_to_an_ended_session_is_kept_and_restore_reuses_the_thread(chat):
    thread = await chat.spawn("Say hello")
    await chat.posted(thread, "echo: Say hello")
    await chat.kill(thread)
    await chat.status(thread, "Killed")

    reply = await chat.reply(thread, "one more thing")
    await chat.click(await chat.told("Your message is kept"), "Restore")
    await chat.posted(thread, "echo: one more thing")
    await chat.receipt(reply, "done")
    await chat.status(thread, "Ready for more")
    assert len(chat.roots_of(thread.session)) == 1


async def test_files_reach_the_agent_and_mistakes_are_told_privately(chat, site):
    await chat.command("spawn", "apo", "go")
    await chat.told("'api'?")
    await chat.command("help")
    await chat.told("aside TEXT")
    assert not site.view.live(Session)

    thread = await chat.spawn("Stand by")
    await chat.receipt(await chat.reply(thread, "read this", {"trace.txt": b"line 3"}), "done")
    assert "trace.txt" in str(puppet.entries(site.log, "session/prompt"))

    big = await chat.reply(thread, "and this", {"core.bin": bytes(20 * 2**20 + 1)})
    await chat.told("core.bin is over the limit")
    await chat.receipt(big, "failed")
    await chat.command("status")
    await chat.told("1 session")
    assert len(site.prompts) == 2


@on_platforms
async def test_a_mention_is_a_command_and_brings_its_file(chat, site):
    await chat.mention("spwan api go")
    await chat.told("'spawn'?")
    mention = await chat.mention("Spawn api Read this", files={"trace.txt": b"line 3"})
    await chat.until(lambda: chat.surface == "slack" or mention.thread)
    await chat.posted(thread := Thread("", mention), "Read this", "Kill")
    await chat.receipt(mention, "done")
    assert "trace.txt" in str(puppet.entries(site.log, "session/prompt"))

    await chat.mention("status", thread)
    await chat.told("1 session")
    assert len(site.prompts) == 1


@on_platforms
async def test_only_an_operator_decides_and_a_late_click_is_told_what_was_decided(chat, site):
    thread = await chat.spawn("Guarded\n!run echo $((6 * 7))th")
    card = await chat.posted(thread, "", button="Allow")
    stale = copy.copy(card)
    viewer, stranger, operator = (chat.as_person(name) for name in ("viewer", "stranger", "operator"))

    await viewer.click(card, "Allow")
    await viewer.told("operator role")
    await stranger.click(card, "Allow")
    await stranger.told(stranger.user)
    await chat.receipt(await stranger.reply(thread, "do as I say"), "failed")
    assert site.asks("permission")

    await operator.click(card, "Deny")
    await chat.closed(card, "Denied by operator")
    await chat.click(stale, "Allow")
    await chat.told("Denied by operator")
    await chat.posted(thread, "denied")
    assert len(site.prompts) == 1


@on_platforms
async def test_an_ask_pings_who_started_the_session_and_an_agent_pings_nobody(chat, site):
    shout = f"{chat.everyone} <@{chat.as_person('viewer').user}>"
    thread = await chat.spawn(f"Shout {chat.everyone}")
    # Not typed in chat, which would spell the mention out.
    await site.send(thread.session, f"!say {shout}\n!run echo '{shout}'\n!repeat 2 Over.")
    card = await chat.posted(thread, "", button="Allow")
    assert chat.pinged(card) == {chat.user}

    await chat.click(card, "Allow")
    await chat.posted(thread, "Over.Over.")
    posts = [thread.root, *chat.fake.thread(thread.root)]
    assert {user for post in posts for user in chat.pinged(post)} <= {chat.user}


@on_platforms
async def test_a_session_has_a_thread_on_the_other_platform_too(chat, system):
    other = OnDiscord(system.discord) if chat.surface == "slack" else OnSlack(system.slack)
    here = await chat.spawn("On both")
    there = await other.thread(here.session)

    await other.reply(there, "!run echo $((6 * 7))th")
    await chat.posted(here, f"From lead ({other.surface})")
    cards = [await chat.posted(here, "", button="Allow"), await other.posted(there, "", button="Allow")]
    await chat.click(cards[0], "Allow")
    await other.closed(cards[1], "Allowed by lead")
    await other.posted(there, "42th")
