"""The bus loses its store. What the daemon's files hold comes back, and nothing new is lost."""

import json
import shutil

import pytest

from tests.journeys.surfaces.platforms import OnSlack
from tests.journeys.surfaces.team import start
from tests.support.site import eventually

pytestmark = pytest.mark.long


async def lose_while_stopped(site):
    assert await site.stop() == 0
    shutil.rmtree(site.root / ".state/bus/jetstream")
    await site.up()


async def lose_while_running(site):
    old = {name: site.pid(name) for name in ("daemon", "bot")}
    shutil.move(site.root / ".state/bus/jetstream", site.folder / "lost")
    await site.crash("bus")
    await eventually(lambda: all(site.pid(name) not in (None, pid) for name, pid in old.items()))


async def send_with_no_id(site, id, text):
    """As a plain NATS client does. Such a message is known by its place in the stream."""
    subject = site.bus.subjects.inbox((await site.session(id)).address).subject
    await site.bus.connection.store(subject, json.dumps({"message": text}).encode())


@pytest.mark.parametrize("lose", [lose_while_stopped, lose_while_running])
async def test_sessions_and_asks_come_back_with_new_threads_and_cards(site, slack, lose):
    await start(site, slack=slack, max_workers=1)
    chat = await OnSlack(slack).ready()
    ended = await chat.spawn("Ended")
    await site.session(ended.session, state="idle")
    await chat.kill(ended)
    await site.session(ended.session, state="terminated")
    first = await chat.spawn("First")
    for n in range(4):
        await send_with_no_id(site, first.session, f"before {n}")
    await chat.reply(first, "!run echo $((6 * 7))th")
    await chat.posted(first, "", button="Allow")
    queued = await chat.spawn("Queued\n!say at last")
    await site.session(queued.session, state="not_started")
    worker = (await site.session(first.session)).worker_pid

    chat = OnSlack(slack)
    await lose(site)

    again, queued = await chat.thread("First"), await chat.thread("Queued")
    assert again.session == first.session
    await chat.posted(again, "The bus lost its store")
    card = await chat.posted(again, "", button="Allow")
    # Their numbers in the new stream are those that messages had in the old one.
    for n in range(4):
        await send_with_no_id(site, first.session, f"after {n}")
    await chat.click(card, "Allow")
    await chat.closed(card, "Allowed by lead")
    await chat.posted(again, "42th")
    await chat.posted(again, "echo: after 3")
    assert (await site.session(first.session)).worker_pid in (worker, None)
    await chat.posted(queued, "at last")
    await chat.receipt(await chat.reply(again, "and a reply"), "done")

    said = [*(f"{when} {n}" for when in ("before", "after") for n in range(4)), "and a reply", "!say at last"]
    assert [sum(text in prompt for prompt in site.prompts) for text in said] == [1] * len(said)
    assert [len(chat.posts(again, f"echo: after {n}")) for n in range(4)] == [1] * 4
    assert not chat.roots_of(ended.session)
    # The tests' own mirror followed the old store.
    await site.session(queued.session, last_turn="finished")

    # An ordinary restart is no loss.
    await site.crash("daemon", "bot")
    await chat.receipt(await chat.reply(again, "one more"), "done")
    assert len(chat.posts(again, "The bus lost its store")) == 1
    assert len(chat.roots_of(first.session)) == 1
