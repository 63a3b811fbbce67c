from pinard_core.bus.client import close_mailboxes
from tests.support.records import a_session

ADDRESS = a_session().address


async def consumers(bus, *mailboxes):
    jetstream = bus.connection.jetstream
    found = [info for box in mailboxes for info in await jetstream.consumers_info(box.stream)]
    return {info.name for info in found if info.config.durable_name}


async def read(bus, mailbox):
    message = await bus.connection.next(mailbox)
    await bus.connection.acknowledge(message)
    return message.data


async def test_closed_mailboxes_leave_no_consumer_and_reopen_with_only_what_was_unread(bus):
    inbox, control = bus.subjects.inbox(ADDRESS), bus.subjects.control(ADDRESS)
    await bus.open_mailboxes(ADDRESS)
    for mailbox in (inbox, control):
        await bus.connection.store(mailbox.subject, b"read")
        assert await read(bus, mailbox) == b"read"
    await bus.connection.store(control.subject, b"unread")
    for _ in range(2):
        await close_mailboxes(bus, ADDRESS)
    assert await consumers(bus, inbox, control) == set()

    await bus.connection.store(inbox.subject, b"sent later")
    await bus.open_mailboxes(ADDRESS)
    assert [await read(bus, inbox), await read(bus, control)] == [b"sent later", b"unread"]


async def test_an_inbox_in_which_a_message_waits_stays_open(bus):
    await bus.open_mailboxes(ADDRESS)
    await bus.connection.store(bus.subjects.inbox(ADDRESS).subject, b"waiting")
    await close_mailboxes(bus, ADDRESS)
    assert await bus.queued(ADDRESS) == 1
