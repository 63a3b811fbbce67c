import asyncio
from functools import partial

from pinard_bot.model.platform import SlowDown
from pinard_bot.outbound.outbox import Outbox, Urgency


async def test_an_ask_that_comes_during_a_pause_goes_first_and_other_channels_carry_on():
    outbox, made, refused = Outbox(), [], asyncio.Event()

    async def call(name):
        if not refused.is_set():
            refused.set()
            raise SlowDown(0.2)
        made.append(name)

    first = asyncio.create_task(outbox.call("C1", Urgency.ANSWER, partial(call, "first answer")))
    await refused.wait()
    await asyncio.gather(
        first,
        outbox.call("C1", Urgency.PROGRESS, partial(call, "progress")),
        outbox.call("C1", Urgency.ANSWER, partial(call, "second answer")),
        outbox.call("C1", Urgency.ASK, partial(call, "ask")),
        outbox.call("C2", Urgency.PROGRESS, partial(call, "elsewhere")),
    )
    assert made == ["elsewhere", "ask", "first answer", "second answer", "progress"]


async def test_a_cancelled_caller_does_not_block_the_channel():
    outbox, started = Outbox(), asyncio.Event()

    async def hang():
        started.set()
        await asyncio.Future()

    tasks = [asyncio.create_task(outbox.call("C1", Urgency.ASK, hang)) for _ in range(2)]
    await started.wait()
    for task in tasks:
        task.cancel()
    async with asyncio.timeout(5):
        assert await outbox.call("C1", Urgency.PROGRESS, started.wait)
