import asyncio
import os
import signal
from contextlib import aclosing

import pytest

from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus, Pending
from pinard_core.bus.subjects import EVENTS
from pinard_core.bus.view import View, key
from pinard_core.client.public import PUBLIC
from pinard_core.model.commands import LOCAL, Kill
from pinard_core.model.errors import Refused, Unavailable, UsageError
from pinard_core.model.events import Answer
from pinard_core.model.health import Health
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Session, State
from pinard_core.system.service import retry_forever
from tests.support.records import a_session

ADDRESS = a_session().address


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
async def test_a_reader_gets_each_event_once_across_a_restart(bus, nats_server, how):
    await bus.emit(ADDRESS, Answer(id="1", text="one"))
    async with aclosing(bus.events(ADDRESS)) as events:
        assert (await anext(events)).event.text == "one"
        await nats_server.stop(how)
        await nats_server.start()
        for id, text in [("1", "one"), ("2", "two")]:
            await retry_forever(lambda id=id, text=text: bus.emit(ADDRESS, Answer(id=id, text=text)))
        assert (await anext(events)).event.text == "two"


async def test_a_waiting_consumer_is_served_after_a_restart(bus, nats_server):
    await bus.open_mailboxes(ADDRESS)
    inbox = bus.subjects.inbox(ADDRESS)
    waiting = asyncio.create_task(bus.connection.next(inbox))
    assert await bus.queued(ADDRESS) == 0
    await nats_server.stop()
    await nats_server.start()
    await retry_forever(lambda: bus.connection.store(inbox.subject, b"hello", "1"))
    message = await waiting
    assert (message.data, await bus.queued(ADDRESS)) == (b"hello", 1)
    await bus.connection.acknowledge(message)
    assert await bus.queued(ADDRESS) == 0


async def test_a_read_from_any_cursor_is_whole_although_the_server_miscounts(bus):
    """Server 2.9 subtracts too much for a subject whose only message lies before the cursor."""
    other = a_session().but(id="api--api-other").address
    for number in range(12):
        await bus.connection.store(bus.subjects.agent(ADDRESS, f"events.kind{number % 9}"), b"{}")
        await bus.emit(other, Answer(text="between"))
    pattern = bus.subjects.agent(ADDRESS, "events.>")
    for after in range(1, 24, 2):
        read = bus.connection.read(EVENTS, pattern, after, follow=False)
        assert [message.metadata.sequence.stream async for message in read] == [*range(after + 2, 24, 2)]


async def test_reading_without_following_ends_with_the_last_event(bus):
    assert [h async for h in bus.events(None, follow=False)] == []
    for number in range(600):
        await bus.emit(ADDRESS, Answer(text=str(number)))
    await bus.connection.store(bus.subjects.agent(ADDRESS, "events.agent_answer"), b"junk")
    assert [h.event.text async for h in bus.events(None, 100, follow=False)] == list(
        map(str, range(100, 600))
    )


async def test_an_oversized_message_is_refused_and_the_connection_lives(bus):
    subject = bus.subjects.inbox(ADDRESS).subject
    with pytest.raises(Refused, match="too large"):
        await bus.connection.store(subject, b"x" * 1024 * 1024, "1")
    assert await bus.connection.store(subject, b"x", "1")


@pytest.mark.parametrize("size", [0, 1, 3_000_001])
async def test_a_file_comes_back_whole(bus, size):
    data = os.urandom(size)
    assert await bus.get_file(await bus.put_file("a.bin", "", data)) == data


async def test_a_command_waits_for_a_daemon_that_is_down(bus):
    with pytest.raises(Pending):
        await bus.command(LOCAL, Kill(id="1", speaker=Speaker(surface="cli", user="u"), session="s"), 0.01)
    await bus.connection.declare(bus.subjects.daemon_commands)
    assert (await bus.connection.next(bus.subjects.daemon_commands)).subject.endswith("commands.local.kill")


async def test_a_missing_server_is_named_without_its_password(nats_server):
    await nats_server.stop()
    with pytest.raises(Unavailable, match=f"nats://127.0.0.1:{nats_server.port}") as caught:
        async with Bus.connect(Access(url=f"nats://u:hunter2@127.0.0.1:{nats_server.port}"), "test", "t"):
            pass
    assert "hunter2" not in str(caught.value)


async def test_the_view_follows_a_session_to_its_end_and_still_finds_it(bus):
    session = a_session()
    await bus.view.put(key("sessions", session.id, ended=False), session)
    async with View.follow(bus, *PUBLIC) as view:
        assert list(view.live(Session)) == [session.id]
        await bus.view.put(key("sessions", session.id, ended=True), session.but(state=State.DONE))
        await bus.view.remove(key("sessions", session.id, ended=False))
        await view.until(lambda: not view.live(Session), 10)
        assert (await view.session(session.id[-4:])).state is State.DONE
        with pytest.raises(UsageError, match=f"Did you mean '{session.id}'"):
            await view.session(session.id + "x")


async def test_a_view_opened_between_the_two_steps_of_an_ending_has_the_ending(bus):
    session = a_session()
    await bus.view.put(key(Session.table, session.id, ended=False), session)
    await bus.view.put(key(Session.table, session.id, ended=True), session.but(state=State.DONE))
    async with View.follow(bus, *PUBLIC) as view:
        assert view.live(Session) == {}


async def test_removing_a_value_that_was_overwritten_meanwhile_leaves_the_newer_one(bus):
    await bus.notes.put("a", a_session())
    older = await bus.notes.revision()
    await bus.notes.put("a", newer := a_session().but(task="newer"))
    await bus.notes.remove_revision(older)
    assert await bus.notes.get("a", Session) == newer


async def test_a_record_that_cannot_be_read_does_not_stop_the_view(bus):
    session = a_session()
    async with View.follow(bus, *PUBLIC) as view:
        await bus.view.put(key("sessions", "odd", ended=False), Health(component="not a session"))
        await bus.view.put(key("sessions", session.id, ended=False), session)
        assert list(await view.until(lambda: view.live(Session), 10)) == [session.id]


async def test_reading_a_bucket_ends_although_its_keys_are_being_overwritten(bus):
    async def overwrite():
        for _ in range(300):
            await bus.report(Health(component="busy"))

    await bus.report(Health(component="quiet"))
    writing = asyncio.create_task(overwrite())
    while not writing.done():
        async with asyncio.timeout(20):
            assert "quiet" in [health.component for health in await bus.health()]
