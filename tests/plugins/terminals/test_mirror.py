"""The pane over the bus."""

import asyncio
import contextlib
import os
import signal

from pinard_core.bus import panes
from pinard_core.bus.panes import RECENT_CHARACTERS, Place, Printed
from pinard_core.model.commands import Kill
from tests.support.site import PATIENCE


def test_a_viewer_gets_what_it_lacks_and_is_told_of_a_gap():
    early = Printed(upto=Place(worker="a")).then("one ")
    later = early.then("two")
    assert later.since(early.upto).text == "two"
    assert later.since(later.upto).text == ""
    assert later.since(Place(worker="before", characters=4)).text == "one two"
    behind = later.then("x" * RECENT_CHARACTERS).since(early.upto)
    assert (behind.text, behind.skipped) == ("x" * RECENT_CHARACTERS, True)
    assert not later.since(Place()).skipped


async def test_a_late_viewer_follows_a_pane_through_crashes_to_its_end(site):
    await site.up(env={"API_TOKEN": "hunter2-hunter2"})
    id = await site.spawn(r"!do printf '\033]52;c;aGk=\007\033[6n%s %s-%s' early$((1+1)) hunter2 hunter2")
    session = await site.session(id, state="idle")
    seen = ""

    async def until(text):
        nonlocal seen
        while text not in seen:
            if isinstance(item := await anext(news), Printed):
                seen += item.text

    async with (
        asyncio.timeout(PATIENCE),
        contextlib.aclosing(panes.watch(site.bus, site.view, session)) as news,
    ):
        await until("early2 [redacted]")
        os.kill(session.worker_pid, signal.SIGKILL)
        await site.send(id, "again")
        await until("echo: again")
        await site.session(id, state="idle")
        await site.crash("bus")
        await site.session(id, state="idle")
        await site.send(id, "once more")
        await until("echo: once more")
        assert seen.count("echo: again") == 1 and "\x1b" not in seen
        await site.command(Kill, session=id)
        while isinstance(item := await anext(news), Printed):
            pass
        assert item.ending or item.ended
