import asyncio
from datetime import timedelta
from types import SimpleNamespace

import pytest

from pinard_core.app.daemon.duties import DUTIES
from pinard_core.client.records import open_store
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.commands import Commands
from pinard_core.model.commands import LOCAL, Kill, Result
from pinard_core.model.limits import COMMANDS_A_MINUTE
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Speaker


@pytest.mark.parametrize(("seconds_apart", "limited"), [(1, False), (0.1, True)])
async def test_a_backlog_counts_against_the_rate_by_when_it_was_given(
    tmp_path, bus, monkeypatch, seconds_apart, limited
):
    consumer, speaker = bus.subjects.daemon_commands, Speaker(surface="cli", user="tester")
    await bus.connection.declare(consumer)
    for n in range(COMMANDS_A_MINUTE + 1):
        await bus.submit(LOCAL, Kill(id=f"c{n}", speaker=speaker, session="absent"))
    start, take = utc_now(), bus.connection.next

    async def aged(consumer):
        """A server cannot be told to backdate a message."""
        message = await take(consumer)
        later = timedelta(seconds=message.metadata.sequence.stream * seconds_apart)
        message._metadata = SimpleNamespace(timestamp=start + later)
        return message

    monkeypatch.setattr(bus.connection, "next", aged)
    daemon = SimpleNamespace(
        bus=bus,
        store=open_store(Vignoble(tmp_path)),
        redact=str,
        duties=DUTIES,
        commanding=asyncio.Lock(),
        on_served=[],
    )
    refusals = asyncio.Queue()
    async with bus.connection.listen(
        bus.subjects.result(LOCAL, f"c{COMMANDS_A_MINUTE}"), refusals.put_nowait
    ):
        serving = asyncio.create_task(Commands(daemon).serve_forever())
        try:
            async with asyncio.timeout(30):
                if limited:
                    assert "a minute" in Result.model_validate_json((await refusals.get()).data).text
                else:
                    for _ in range(COMMANDS_A_MINUTE + 1):
                        served = await daemon.store.unpublished.get()
                    assert "absent" in served.outgoing[0].payload
        finally:
            serving.cancel()
            await asyncio.wait([serving])
