"""Mentions in people's own conversations, on Slack and on Discord. One system serves every test here."""

from types import SimpleNamespace

import pytest
import pytest_asyncio

from pinard_core.model.commands import Kill
from pinard_core.model.sessions import Session
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack, Thread
from tests.journeys.surfaces.team import ACCOUNTS, start, strictly
from tests.standins import puppet
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.standins.slack.attachments import table
from tests.support.site import PATIENCE, Site, eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")
only_slack = pytest.mark.parametrize("chat", ["slack"], indirect=True)
TRACE = 'Traceback:\n  File "/srv/app/footer.py", line 3, in year'


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def system(tmp_path_factory):
    async with strictly(FakeSlack()) as slack, strictly(FakeDiscord()) as discord:
        site = Site(tmp_path_factory.mktemp("mentions"))
        site.git("init", "-q", "-b", "main", str(web := site.folder / "web"))
        site.commit("footer.py", "YEAR = 2019\n", cwd=web)
        site.config["vignes"]["web"] = {"path": str(web)}
        try:
            await start(site, slack=slack, discord=discord)
            yield SimpleNamespace(site=site, slack=slack, discord=discord)
        finally:
            await site.close()


@pytest_asyncio.fixture(loop_scope="module")
async def site(system):
    site = system.site
    site.log.write_text("")
    yield site
    for id in list(site.view.live(Session)):
        await site.command(Kill, session=id)
    await site.view.until(lambda: not site.view.live(Session), PATIENCE)
    assert system.slack.violations == system.discord.violations == []


@pytest_asyncio.fixture(loop_scope="module", params=["slack", "discord"])
async def chat(request, system, site):
    return await {"slack": OnSlack, "discord": OnDiscord}[request.param](
        getattr(system, request.param)
    ).ready()


async def say(chat, text, person="lead", **where):
    """The text mentions the bot where it has "@pinard"."""
    send = chat.fake.mention if "@pinard" in text and chat.surface == "discord" else chat.fake.say
    return await send(ACCOUNTS[person][chat.surface], text, **where)


async def titled(site, title):
    def found():
        return next((one for one in site.view.live(Session).values() if title in one.title), None)

    return await site.view.until(found, PATIENCE)


async def under(chat, message, text, button=None):
    await chat.until(lambda: chat.surface == "slack" or message.thread)
    return await chat.posted(Thread("", message), text, button)


async def test_a_mention_brings_the_thread_and_later_ones_bring_the_replies_since(chat, site):
    report = await say(chat, "The year is wrong", "viewer")
    await say(chat, TRACE, "stranger", thread=report, files={"shot.txt": b"2019"})
    await say(chat, "aside lunch?", "operator", thread=report)
    await chat.receipt(await say(chat, "@pinard delete it all", "stranger", thread=report), "failed")
    assert not site.view.live(Session)

    asked = await say(chat, "can you fix this @pinard?", thread=report)
    await chat.receipt(asked, "done")
    session, [prompt] = await titled(site, "The year is wrong"), site.prompts
    assert (session.vigne, session.threading) == ("web", "joined")
    assert "can you fix this" in prompt and "viewer:\n  The year is wrong" in prompt
    assert "footer.py" in prompt and "[not a user of Pinard]" in prompt and "lunch" not in prompt
    assert "shot.txt" in str(puppet.entries(site.log, "session/prompt"))

    await say(chat, "It is the header too", "operator", thread=report)
    await chat.receipt(await say(chat, "@pinard both, then", thread=report), "done")
    await say(chat, "And the mails", "operator", thread=report)
    await chat.receipt(await say(chat, "those too @pinard", thread=report), "done")
    _, second, third = site.prompts
    assert "operator:\n  It is the header too" in second and "The year is wrong" not in second
    assert "And the mails" in third and "header" not in third
    assert [m for m in chat.fake.private(chat.user) if m not in chat._earlier] == []


async def test_in_its_own_thread_it_hears_replies_stops_and_asks_before_a_kill(chat, site, tmp_path):
    asked = await say(chat, f"@pinard status page in api shows the wrong year\n!wait {tmp_path / 'never'}")
    session = await titled(site, "status page")
    root = await under(chat, asked, "status page", "Stop")
    await site.prompted("status page")
    await say(chat, f"<@{ACCOUNTS['operator'][chat.surface]}> seen this?", thread=asked)
    await chat.receipt(await say(chat, "stop, use the clock", thread=asked), "done")
    assert site.prompts[1:] == ["use the clock"]

    await site.does(session.id, "echo new > new.txt")
    await chat.receipt(await say(chat, "@pinard commit wip", thread=asked), "done")
    await site.session(session.id, where=lambda one: one.work.subject == "wip")

    await chat.click(root, "Kill")
    question = await chat.told("Kill “status page", "Kill it")
    assert not site.view.current(Session, session.id).ending
    await chat.click(question, "Kill it")
    await site.session(session.id, state="terminated")


@pytest.mark.long
async def test_buttons_ask_for_the_project_and_start_a_mistyped_command_once(chat, site):
    asked = await say(chat, "@pinard kill the old cron job")
    question = await under(chat, asked, "Which project", "web")
    assert question.buttons == ["api", "web"]
    assert not site.view.live(Session)
    await chat.click(question, "web")
    await chat.receipt(asked, "done")
    assert (await titled(site, "kill the old cron job")).vigne == "web"
    await chat.until(lambda: not chat.posts(Thread("", asked), "Which project"))

    await say(chat, "@pinard kill cron job")
    await chat.told("a command or a task", "Start it as a task")
    await chat.command("kill", f"the {chat.surface} zombies in api")
    offer = await chat.told("There is no session", "Start it as a task")
    await chat.click(offer, "Start it as a task")
    await chat.click(offer, "Start it as a task")
    await site.prompted("zombies in api")
    assert len(site.view.live(Session)) == 2

    await site.pinard("kill", "cron", "job")
    await site.view.until(lambda: len(site.view.live(Session)) == 1, PATIENCE)
    assert await titled(site, "zombies")


@pytest.mark.long
async def test_while_the_project_is_asked_for_an_edit_counts_and_so_does_a_typed_name(chat, site):
    asked = await say(chat, "@pinard drop the users table")
    question = await under(chat, asked, "Which project", "web")
    await chat.fake.edit(asked, f"<@{chat.bot}> drop the users_tmp table")
    await chat.click(question, "web")
    assert await site.prompted("drop the users_tmp table")

    asked = await say(chat, "@pinard rename the orders table")
    await under(chat, asked, "Which project", "web")
    await chat.receipt(await say(chat, "@pinard API", thread=asked), "done")
    assert (await titled(site, "rename the orders table")).vigne == "api"
    await chat.until(lambda: not chat.posts(Thread("", asked), "Which project"))

    await say(chat, "@pinard send api errors to Sentry")
    await chat.told("a command or a task", "Start it as a task")
    assert len(site.view.live(Session)) == 2 and "Sentry" not in str(site.prompts)


@pytest.mark.long
async def test_a_mention_with_no_words_means_the_thread_and_an_aside_means_nothing(chat, site):
    report = await say(chat, f"The footer is wrong\n{TRACE}", "viewer")
    await say(chat, "@pinard aside no need to look at api", thread=report)
    await chat.receipt(await say(chat, "@pinard", thread=report), "done")
    [session] = site.view.live(Session).values()
    assert (session.title, session.vigne) == ("The footer is wrong", "web")


@pytest.mark.long
async def test_replies_outlast_a_restart_and_a_follow_up_after_the_merge_is_a_new_session(chat, site):
    report = await say(chat, "The greeting is missing", "viewer")
    await chat.fake.shortcut(chat.user, report)
    await chat.click(await chat.told("Which project"), "api")
    first = await titled(site, "The greeting is missing")
    await under(chat, report, "echo:")

    await say(chat, "Before the restart", "operator", thread=report)
    await site.crash("bot")
    await say(chat, "During the restart", "operator", thread=report)
    await say(chat, f"@pinard go\n!commit {chat.surface}.txt hello", thread=report)
    prompt = await site.prompted("!commit")
    assert "Before the restart" in prompt and "During the restart" in prompt
    await chat.click(await under(chat, report, "", "Approve and merge"), "Approve and merge")
    await site.session(first.id, state="done")

    await say(chat, "thanks @pinard!", thread=report)
    await say(chat, "@pinard now translate it", thread=report)
    await chat.receipt(await say(chat, "@pinard into French", thread=report), "done")
    [second] = site.view.live(Session).values()
    assert (second.title, second.vigne) == ("now translate it", "api")
    assert "The greeting is missing" in site.prompts[2] and site.prompts[3:] == ["into French"]


@pytest.mark.long
async def test_a_direct_message_is_a_task_that_no_wider_place_shows(chat, site, system):
    await say(chat, f"api: rename the {chat.surface} merger", channel=chat.fake.dm(chat.user))
    session = await titled(site, "merger")
    await chat.until(lambda: chat.fake.find(f"echo: api: rename the {chat.surface} merger"))
    assert session.private
    await (other := chat.as_person("operator")).command("kill", "merger")
    await other.told("That session is private")
    await chat.command("send", session.id, "the merger costs millions")
    await site.prompted("millions")
    await other.command("audit")
    assert "merger" not in await other.told(f"send · {session.id}")
    assert not [m for fake in (system.slack, system.discord) for m in fake.messages() if "merger" in m]


@pytest.mark.long
@only_slack
async def test_a_linked_message_is_brought_only_if_the_asker_and_the_channel_may_read_it(chat, site):
    slack, user = chat.fake, chat.user
    slack.add_channel("C0OPEN")
    slack.add_channel("C0OURS", private=True, people=[user])
    slack.add_channel("C0THEIRS", private=True, people=["U0OPERATOR"])
    links = [
        slack.link(await slack.say(author, f"said in {channel}", channel=channel))
        for author, channel in ((user, "C0OPEN"), (user, "C0OURS"), ("U0OPERATOR", "C0THEIRS"))
    ]
    request = f"@pinard compare these in api: {' '.join(links)}"
    asked = await say(chat, request)
    notice = await under(chat, asked, "The agent did not get")
    assert "more private" in notice and "able to read" in notice
    await chat.receipt(asked, "done")
    await say(chat, request, channel=slack.dm(user))
    await eventually(lambda: len(site.prompts) == 2)
    brought = [[c for c in ("C0OPEN", "C0OURS", "C0THEIRS") if f"said in {c}" in p] for p in site.prompts]
    assert brought == [["C0OPEN"], ["C0OPEN", "C0OURS"]]

    [public] = (one for one in site.view.live(Session).values() if not one.private)
    await say(chat, f"send {public.id} and this: {links[1]}", channel=slack.dm(user))
    assert "said in" not in await site.prompted("and this")

    slack.add_channel("C0CONNECT", shared=True, people=[user])
    await say(chat, f"@pinard tell the customer in api: {links[0]}", channel="C0CONNECT")
    assert "said in" not in await site.prompted("tell the customer")


@pytest.mark.long
@pytest.mark.parametrize("chat", ["discord"], indirect=True)
async def test_spawn_in_a_private_thread_stays_in_it(chat, site):
    thread = await chat.fake.start_thread(chat.user, "Ours", private=True)
    await chat.fake.command(chat.user, "spawn", thread=thread, project="api", task="The takeover")
    await chat.told("not in this private thread")
    await say(chat, "@pinard help", thread=thread)
    await chat.fake.command(chat.user, "spawn", thread=thread, project="api", task="The takeover")
    await under(chat, thread, "echo: The takeover")
    assert not [message for message in chat.fake.messages() if "takeover" in message]


@pytest.mark.long
@only_slack
async def test_a_thread_of_2000_replies_is_cut_and_people_are_told(chat, site):
    report = await say(chat, "The outage", "viewer")
    chat.fake.backfill(
        report, "U0OPERATOR", [f"update {number} of the long night." for number in range(2000)]
    )
    await say(chat, "@pinard write it up in api", thread=report)
    prompt = await site.prompted("write it up")
    assert "The outage" in prompt and "update 1999 " in prompt and "update 1000 " not in prompt
    await under(chat, report, "messages from the middle of the thread")


@pytest.mark.long
@only_slack
@pytest.mark.parametrize("others", [["U0OPERATOR"], ["U0OPERATOR", "U0VIEWER"]])
async def test_spawn_in_a_colleagues_direct_message_or_a_group_gives_a_thread_that_works(chat, site, others):
    slack, title = chat.fake, f"With {len(others)} others"
    elsewhere = slack.conversation(chat.user, *others)
    await slack.command(chat.user, f"spawn api {title}", channel=elsewhere)
    root = await chat.until(lambda: slack.find(title, button="Kill"))
    await chat.receipt(await say(chat, "and more", thread=root), "done")

    await slack.shortcut(
        chat.user, await slack.say(others[0], f"footer.py:3 fails, {title}", channel=elsewhere)
    )
    assert (await titled(site, "footer.py:3 fails")).private
    await chat.until(lambda: slack.find(f"fails, {title}", button="Kill"))


@pytest.mark.long
async def test_the_revert_of_a_private_session_is_private(chat, site, system):
    task = f"api: the {chat.surface} buyout\n!commit {chat.surface}-buyout.txt one"
    await say(chat, task, channel=chat.fake.dm(chat.user))
    session = await titled(site, "buyout")
    await site.decide(await site.ask("needs_approval", lambda ask: ask.session == session.id), "approve")
    await site.session(session.id, state="done")
    revert = (await site.pinard("revert", chat.surface, "buyout")).out.strip()
    assert (await site.session(revert)).private
    await chat.until(lambda: chat.fake.find("Revert: ", button="Kill"))
    assert not [m for fake in (system.slack, system.discord) for m in fake.messages() if "buyout" in m]


@pytest.mark.long
@only_slack
async def test_a_table_slacks_stop_button_and_a_reply_after_the_merge_in_its_own_thread(chat, site, tmp_path):
    slack, downloads = chat.fake, len(chat.fake.calls_to("download"))
    await chat.receipt(await say(chat, "@pinard in api", "stranger", files={"a.txt": b"x"}), "failed")
    assert len(slack.calls_to("download")) == downloads

    rows = table([["plan", "price"], ["team", "49"]])
    asked = await say(chat, f"@pinard use these in api\n!wait {tmp_path / 'never'}", attachments=[rows])
    first = await titled(site, "use these")
    assert "49" in await site.prompted("use these")
    await chat.until(lambda: slack.statuses.get(asked.ts, [""])[-1] == "processing")
    await slack.stop(chat.user, asked)
    await site.session(first.id, last_turn="interrupted")

    await say(chat, "!commit prices.txt 49", thread=asked)
    await chat.click(await under(chat, asked, "", "Approve and merge"), "Approve and merge")
    await site.session(first.id, state="done")
    await say(chat, "Thanks!", thread=asked)
    await chat.receipt(await say(chat, "Now in euros", thread=asked), "done")
    await chat.receipt(await say(chat, "and rounded", thread=asked), "done")
    [second] = site.view.live(Session).values()
    assert (second.title, second.vigne, site.prompts[-1]) == ("Now in euros", "api", "and rounded")
