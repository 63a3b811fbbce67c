"""Talking to the régisseur: many threads, and each answer in its own."""

import json

import pytest

from pinard_core.features.plans.model import Plan
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import NEWS, REGISSEUR
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack, Thread
from tests.journeys.surfaces.team import start
from tests.journeys.surfaces.terminal import AtTerminal
from tests.support.site import PATIENCE

ON = {"conductors": {"maitres": False}}


def places(fake, text):
    return [post for post in fake.posts() if text in post and "Working…" not in post]


async def direct(chat, text):
    return await chat.fake.say(chat.user, text, channel=chat.fake.dm(chat.user))


async def test_each_answer_goes_to_the_thread_that_asked_and_to_no_other(site, slack, discord, tmp_path):
    await start(site, slack=slack, discord=discord, **ON)
    lead, other = await OnSlack(slack).ready(), await OnDiscord(discord, "operator").ready()
    await site.session(REGISSEUR)

    asked = await direct(lead, f"Privately\n!stream 3\n!wait {tmp_path / 'go'}\n!say the-private-answer")
    private = Thread(REGISSEUR, asked)
    await lead.progress(private, "0 1 2")
    await lead.command("ask", "in the open")
    public = Thread(REGISSEUR, await lead.until(lambda: slack.find("lead asks the conductor")))
    await lead.reply(public, "stop")
    await lead.told("Nothing was stopped")
    await lead.reply(public, "btw how far?")
    await lead.posted(public, "btw: how far?")
    await direct(other, "from discord")
    (tmp_path / "go").touch()

    answer = await lead.posted(private, "the-private-answer")
    await lead.receipt(asked, "done")
    await lead.posted(public, "echo: in the open")
    await other.told("echo: from discord")
    await direct(other, "status")
    await other.told("No sessions")
    assert places(slack, "the-private-answer") == [answer]
    assert not places(discord, "the-private-answer") and not places(slack, "from discord")
    assert not lead.posts(private, "how far?")
    assert slack.messages() == [public.root] and discord.messages() == []


@pytest.mark.long
async def test_questions_plans_and_missed_replies_stay_in_their_thread(site, slack, discord):
    await start(site, slack=slack, discord=discord, **ON)
    lead, other = await OnSlack(slack).ready(), await OnDiscord(discord, "operator").ready()
    regisseur = await site.session(REGISSEUR)

    question = json.dumps({"question": "Which base?", "choices": ["old", "new"]})
    private = Thread(REGISSEUR, await direct(lead, f"Goal\n!tool ask {question}"))
    await lead.click(await lead.posted(private, "Which base?", "new"), "new")
    await lead.posted(private, "lead answered")

    mention = await other.mention("ask hello")
    await other.until(lambda: mention.thread)
    await other.posted(there := Thread(REGISSEUR, mention), "echo: hello")
    await other.receipt(mention, "done")
    await direct(other, "first")
    await other.told("echo: first")

    await site.stop()
    tasks = [
        {"name": "one", "vigne": "api", "task": "!say ready"},
        {"name": "two", "vigne": "api", "task": "Later", "after": ["one"]},
    ]
    await other.reply(there, f"!tool propose_plan {json.dumps({'title': 'Ship it', 'tasks': tasks})}")
    await direct(other, "while away")
    await start(site, slack=slack, discord=discord, **ON)
    await other.told("echo: while away")
    await other.click(await other.posted(there, "Ship it", "Start"), "Start")
    tracker = await other.posted(there, "waiting for one")
    (plan,) = site.view.live(Plan).values()
    await site.view.until(lambda: site.view.live(Plan)[plan.id].steps[1].session, PATIENCE)
    await other.command("kill", site.view.live(Plan)[plan.id].steps[1].session)
    await other.until(lambda: "killed" in tracker)
    assert places(discord, "0 of 2 merged") == [tracker] and not places(slack, "Ship it")
    assert len(places(discord, "echo: first")) == 1 and not places(discord, "Which base?")

    assert not places(slack, "unasked")
    news = InboxMessage(id="news", type=NEWS, message="!say Something broke")
    await site.bus.connection.store(site.bus.subjects.inbox(regisseur.address).subject, news.encode())
    home = Thread(REGISSEUR, await lead.until(lambda: slack.find("unasked")))
    await lead.posted(home, "Something broke")
    await lead.reply(home, "thanks")
    await lead.posted(home, "echo: thanks")


@pytest.mark.long
async def test_ask_says_how_to_turn_conductors_on_and_then_answers_in_the_terminal(site, slack):
    await start(site, slack=slack)
    lead = await OnSlack(slack).ready()
    await lead.command("ask", "anyone?")
    await lead.told("conductors: {}")
    await direct(lead, "frobnicate the api")
    await site.prompted("frobnicate the api")
    assert "conductors: {}" in (await site.pinard("ask", "anyone?", status=1)).err

    await site.stop()
    await start(site, slack=slack, **ON)
    await site.session(REGISSEUR)
    assert (await site.pinard("ask", "by", "command")).out == "echo: by command\n"
    async with AtTerminal(site).running() as terminal:
        await terminal.command("ask", "by terminal")
        await terminal.posted(None, "echo: by terminal")
        await terminal._type("and again")
        await terminal.posted(None, "echo: and again")
    assert not places(slack, "echo: by") and not places(slack, "echo: and")
