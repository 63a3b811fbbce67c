"""One round, from an empty folder to its history."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.campaign import evidence, table
from benchmarks.campaign.checker import check, leftovers
from benchmarks.campaign.history import History
from benchmarks.campaign.injector import Injector
from benchmarks.campaign.person import Person, Stall, has_ended, roots
from benchmarks.campaign.plan import PEOPLE, Round
from benchmarks.campaign.stage import Stage, staged


async def play(round: Round, folder: Path, patience: float) -> History:
    """`patience` is how long anyone waits for one thing, once no fault is striking."""
    async with staged(round, folder) as stage:

        def is_overdue(since: float) -> bool:
            return time.monotonic() > max(since, injector.last_struck) + patience

        people = [Person(stage.slack, number, stage.overtake, is_overdue) for number in range(PEOPLE)]
        injector = Injector(stage, lambda: sum(person.waiting for person in people))
        faults = asyncio.create_task(injector.run(round.faults(), round.size))
        stalls: list[str] = []

        async def work(number: int) -> None:
            try:
                for script in round.scripts(number):
                    await people[number].play(script)
                    if faults.done():
                        break
            except Stall as stall:
                stalls.append(str(stall))
                faults.cancel()

        await asyncio.gather(*map(work, range(PEOPLE)))
        with contextlib.suppress(asyncio.CancelledError):
            await faults
        try:
            if not stalls:
                await _tidy(stage, people[0], patience)
        except Stall as stall:
            stalls.append(str(stall))
        history = await _wind_down(stage, 0 if stalls else patience / 4)
        (folder / "slack.txt").write_text(stage.slack.transcript())
        mended = [why for person in people for why in person.mended.values()]
        return replace(history, faults=injector.struck, stalls=stalls, mended=mended)


async def _tidy(stage: Stage, person: Person, patience: float) -> None:
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        for root in roots(stage.slack):
            if not has_ended(root):
                await person.tidy(root)
        status = await stage.site.pinard("status", "--json", status=None)
        if not status.status and not status.json["sessions"]:
            return
    raise Stall(f"sessions with no thread never ended: {status.out}{status.err}")


async def _wind_down(stage: Stage, seconds: float) -> History:
    """The last edits and exits may be on their way, so it looks again while a rule is broken."""

    def running() -> list[str]:
        return [role for role, _ in table.processes(stage.site.folder)]

    history = await _settled(lambda: replace(evidence.gather(stage), at_rest=running()), check, seconds)
    asks = await stage.site.pinard("asks", "--json")
    history = replace(history, open_asks=[ask["id"] for ask in asks.json])
    await stage.down()
    last = await _settled(lambda: History(after_down=running()), lambda seen: list(leftovers(seen)), seconds)
    return replace(history, after_down=last.after_down)


async def _settled(
    look: Callable[[], History], breaches: Callable[[History], object], seconds: float
) -> History:
    deadline = time.monotonic() + seconds
    while breaches(history := look()) and time.monotonic() < deadline:
        await asyncio.sleep(0.5)
    return history
