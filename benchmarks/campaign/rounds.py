"""One round, from an empty folder to its history."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.campaign import evidence, table
from benchmarks.campaign.checker import check, leftovers
from benchmarks.campaign.history import History
from benchmarks.campaign.injector import Injector
from benchmarks.campaign.person import Person, Stall, has_ended
from benchmarks.campaign.plan import PEOPLE, Round
from benchmarks.campaign.stage import Stage, staged
from benchmarks.campaign.starts import Starts


async def play(round: Round, folder: Path, patience: float) -> History:
    """`patience` is how long anyone waits for one thing, once no fault is striking."""
    async with staged(round, folder) as stage:

        def is_overdue(since: float) -> bool:
            return time.monotonic() > max(since, injector.last_struck) + patience

        starts = Starts(stage)
        people = [Person(stage, starts, number, is_overdue) for number in range(PEOPLE)]
        injector = Injector(stage, lambda: [person.way for person in people if person.waiting])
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

        try:
            await asyncio.gather(*map(work, range(PEOPLE)))
            await asyncio.wait([faults])
            if not faults.cancelled():
                faults.result()
            try:
                if not stalls:
                    await _tidy(stage, people[0], patience)
            except Stall as stall:
                stalls.append(str(stall))
            history = await _wind_down(stage, starts, 0 if stalls else patience / 4)
        finally:
            faults.cancel()
            await asyncio.wait([faults])
            (folder / "chat.txt").write_text(stage.chat.fake.transcript())
        mended = [why for person in people for why in person.mended.values()]
        return replace(history, faults=injector.struck, stalls=stalls, mended=mended)


async def _tidy(stage: Stage, person: Person, patience: float) -> None:
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        for root in stage.chat.sessions():
            if not has_ended(root):
                await person.tidy(root)
        status = await stage.site.pinard("status", "--json", status=None)
        if not status.status and not status.json["sessions"]:
            return
    raise Stall(f"sessions with no thread never ended: {status.out}{status.err}")


async def _wind_down(stage: Stage, starts: Starts, seconds: float) -> History:
    """The last edits and exits may be on their way, so it looks again while a rule is broken."""

    def running() -> list[str]:
        return [role for role, _ in table.processes(stage.site.folder)]

    def breaches(seen: History) -> list[str]:
        # The command line has yet to say what Pinard remembers.
        return [rule for rule, _ in check(seen) if rule != "power"]

    history = await _settled(
        lambda: replace(evidence.gather(stage, starts), at_rest=running()), breaches, seconds
    )
    asks = await stage.site.pinard("asks", "--json", status=None)
    unlisted = [f"(none is listed: {asks.err.strip()})"]
    history = replace(history, open_asks=unlisted if asks.status else [ask["id"] for ask in asks.json])
    status = await stage.site.pinard("status", "--all", "--json", status=None)
    (stage.site.folder / "status.json").write_text(status.out)
    if stage.disk and not status.status:
        history = replace(history, remembered=[session["title"] for session in status.json["sessions"]])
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
