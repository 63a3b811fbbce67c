import asyncio
from functools import partial

from pinard_bot.model.platform import SlowDown
from pinard_bot.model.rate_limits import Budget, RateLimits
from pinard_bot.outbound.outbox import Outbox, Urgency
from pinard_bot.platforms.slack.translator import RATES
from pinard_core.model.sessions import Origin
from pinard_core.system.service import cancel
from tests.standins.slack.rates import A_MINUTE

HERE, ELSEWHERE = Origin(surface="slack", channel="C1"), Origin(surface="slack", channel="C2")


class Calls:
    def __init__(self, rates):
        self.outbox, self.made = Outbox(rates), []

    def start(self, method, place, urgency, name):
        async def call():
            self.made.append(name)

        return asyncio.create_task(self.outbox.call(method, place, urgency, call))


async def test_an_ask_that_comes_during_a_pause_goes_first_and_other_channels_carry_on():
    outbox, made, refused = Outbox(RateLimits()), [], asyncio.Event()

    async def call(name):
        if not refused.is_set():
            refused.set()
            raise SlowDown(1)
        made.append(name)

    first = asyncio.create_task(outbox.call("post", HERE, Urgency.ANSWER, partial(call, "first answer")))
    await refused.wait()
    await asyncio.gather(
        first,
        outbox.call("post", HERE, Urgency.PROGRESS, partial(call, "progress")),
        outbox.call("post", HERE, Urgency.ANSWER, partial(call, "second answer")),
        outbox.call("post", HERE, Urgency.ASK, partial(call, "ask")),
        outbox.call("post", ELSEWHERE, Urgency.PROGRESS, partial(call, "elsewhere")),
    )
    assert made == ["elsewhere", "ask", "first answer", "second answer", "progress"]


async def test_a_pause_holds_only_the_calls_under_its_limit():
    calls = Calls(RateLimits(by_thread=True, shared=("edit",)))
    calls.outbox.pause("edit", HERE, 3600)
    calls.outbox.pause("post", HERE.but(thread="1"), 3600)
    held = [
        calls.start("edit", ELSEWHERE, Urgency.ASK, "edit"),
        calls.start("post", HERE.but(thread="1"), Urgency.ASK, "same thread"),
    ]
    await calls.start("post", HERE.but(thread="2"), Urgency.PROGRESS, "other thread")
    await cancel(*held)
    assert calls.made == ["other thread"]


async def test_edits_share_one_budget_which_holds_up_no_ask():
    calls = Calls(RateLimits(shared=("edit",), budgets={"edit": Budget(calls=2, seconds=3600, gap=3600)}))
    await calls.start("edit", HERE, Urgency.PROGRESS, "first")
    await calls.start("edit", ELSEWHERE, Urgency.EDIT, "second")
    held = calls.start("edit", HERE, Urgency.EDIT, "third")
    await calls.start("edit", HERE, Urgency.ASK, "ask")
    await cancel(held)
    assert calls.made == ["first", "second", "ask"]


def test_endless_edits_and_reads_stay_under_slacks_limits():
    for method, name in (("edit", "chat.update"), ("read", "conversations.replies")):
        made = [0]
        while made[-1] < 600:
            made.append(max(made[-1], RATES.budgets[method].free_at(made)))
        busiest = max(sum(start <= at < start + 60 for at in made) for start in made)
        assert A_MINUTE[name] * 0.8 < busiest <= A_MINUTE[name] * 0.9


async def test_a_cancelled_caller_does_not_block_the_channel():
    outbox, started = Outbox(RateLimits()), asyncio.Event()

    async def hang():
        started.set()
        await asyncio.Future()

    tasks = [asyncio.create_task(outbox.call("post", HERE, Urgency.ASK, hang)) for _ in range(2)]
    await started.wait()
    for task in tasks:
        task.cancel()
    async with asyncio.timeout(5):
        assert await outbox.call("post", HERE, Urgency.PROGRESS, started.wait)
