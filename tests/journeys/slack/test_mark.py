"""The bot starts from a mark in the events, and no thread misses anything for it."""

import os
import signal

import pytest

from pinard_bot.outbound.chat_state import Mark
from pinard_core.bus.credentials import DAEMON, connect
from pinard_core.model.cards import Card
from pinard_core.model.events import Notice, TurnEnded
from tests.journeys.slack.talk import answered, answers, spawn
from tests.journeys.surfaces.platforms import session_of
from tests.support.site import eventually

pytestmark = pytest.mark.long


async def move_mark(site, id):
    """By events that show nothing. Returns once the mark is past all that came before."""
    address, before = (await site.session(id)).address, await site.bus.newest_event()

    async def moved():
        async with connect(site.vignoble, DAEMON) as bus:
            for _ in range(50):
                await bus.emit(address, TurnEnded())
        return (await site.bus.notes.get("chat.slack.marks.events", Mark)).revision > before

    await eventually(moved, "the mark has moved")


async def test_what_came_before_the_mark_and_after_it_is_shown_once(start, site):
    slack = await start(chat={})
    homeless = await site.spawn("said with no channel")
    await site.event(homeless, TurnEnded)
    root = await spawn(slack, "first")
    await answered(slack, root, "echo: first")
    id = session_of(root)
    await move_mark(site, id)

    os.kill(site.pid("bot"), signal.SIGSTOP)
    async with connect(site.vignoble, DAEMON) as bus:
        await bus.emit((await site.session(id)).address, Notice(card=Card(title="while it was away")))
    await site.crash("bot")
    await answered(slack, root, "while it was away")
    site.configure(chat={"slack": {"channel": slack.channel}})
    await slack.until(lambda: slack.find("echo: said with no channel"))
    assert [len(answers(slack, root, text)) for text in ("echo: first", "while it was away")] == [1, 1]
