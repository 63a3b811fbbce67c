"""One day on the real system, from an empty repository to the evidence."""

import asyncio
import contextlib
import json
import re
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.day import workload
from benchmarks.day.checks import Evidence, Merge, Run, faults
from benchmarks.day.measure import Outcome, notifications
from benchmarks.day.outside import Outside, decoys
from benchmarks.day.person import Person
from benchmarks.day.phone import Phone
from benchmarks.rig import scratch_site
from pinard_core.model.asks import Ask
from pinard_core.model.sessions import Session
from pinard_core.sandbox.selftest import obstacle
from tests.journeys.slack.talk import LEAD
from tests.standins.slack import FakeSlack
from tests.support.desktop import StandIn
from tests.support.site import PATIENCE, Site, eventually, is_alive

_POLL_SECONDS = 1
# Long enough for a poll to notice a branch that has moved, and for Slack's limit to let one more post by.
_QUIET_SECONDS = 2.5
# Slack takes 50 edits a minute, so a crowd of cards needs minutes.
_SETTLE_SECONDS = 600
_MOVING = {"queued", "starting", "working", "detecting", "ci_running", "merging", "stopping", "conflict"}


async def live(seed: int, sessions: int, *, in_batches: bool) -> Outcome:
    day = workload.tasks(seed, sessions)
    async with (
        FakeSlack(published_limits=True) as slack,
        _desktop() as desktop,
        scratch_site() as site,
        decoys(site.folder / "outside") as outside,
    ):
        await _begin(site, slack, desktop, [seed, sessions, *map("=".join, outside.variables.items())])
        phone = Phone(slack)
        person = Person(phone, in_batches=in_batches)
        listening = asyncio.create_task(phone.listen())
        try:
            for afternoon in (False, True):
                if afternoon:
                    site.commit(workload.BREAKAGE, "withdrawn==1.0\n")
                for task in day:
                    if task.afternoon == afternoon:
                        await phone.hand_out(task.name)
                await _settle(site, slack)
                while await person.look():
                    await _settle(site, slack)
        except AssertionError as error:
            raise RuntimeError(f"The day stalled.\n{slack.transcript()}") from error
        finally:
            listening.cancel()
        evidence = _evidence(site, person, outside)
        return Outcome(
            tasks=sessions,
            merged=len(evidence.merges),
            clicks=phone.clicks,
            pings=notifications(phone.posts.values()),
            popups=[popup.title for popup in desktop.history],
            faults=[
                *faults(day, evidence),
                *(f"{session.id} is still {session.status}" for session in site.view.live(Session).values()),
                *(f"Slack would have refused: {violation}" for violation in slack.violations),
            ],
            transcript=slack.transcript(),
        )


@contextlib.asynccontextmanager
async def _desktop() -> AsyncIterator[StandIn]:
    desktop = StandIn()
    try:
        await desktop.open()
        yield desktop
    finally:
        await desktop.close()


async def _begin(site: Site, slack: FakeSlack, desktop: StandIn, arguments: list[object]) -> None:
    if cause := await obstacle(site.env):
        raise RuntimeError(cause)
    site.use_defaults()
    (site.home / ".gitconfig").write_text("[user]\nname = Lead\nemail = lead@example.invalid\n")
    for name, text in workload.REPOSITORY.items():
        site.commit(name, text)
    site.git("rm", "-q", "README.md")
    site.git("commit", "-qm", "Start the day")
    agent = Path(__file__).with_name("agent.py")
    await site.up(
        env=slack.env | desktop.env,
        agent="day",
        agents={"day": {"command": list(map(str, (sys.executable, agent, site.shared, *arguments)))}},
        sandbox_read=[str(agent.parent)],
        people={"lead": {"role": "approver", "slack": LEAD}},
        chat={"slack": {"channel": slack.channel}},
        vigne={"tests": {"command": workload.CHECKS}},
        max_workers=workload.SESSIONS,
        poll_seconds=_POLL_SECONDS,
    )
    await slack.until(lambda: slack.open_sockets, PATIENCE)


async def _settle(site: Site, slack: FakeSlack) -> None:
    """Stands for time passing: the person learns nothing from it but that it is time to look."""
    daemon, last, since = site.pid("daemon"), None, time.monotonic()

    def at_rest() -> bool:
        nonlocal last, since
        if not is_alive(daemon):
            raise RuntimeError("The daemon died.")
        now = (site.view.revision, len(slack.posts()))
        moving = any(session.status in _MOVING for session in site.view.live(Session).values())
        if now != last or moving or not _shows_the_open_asks(site, slack):
            last, since = now, time.monotonic()
        return time.monotonic() - since > _QUIET_SECONDS

    await eventually(at_rest, "the sessions come to rest", _SETTLE_SECONDS)


def _shows_the_open_asks(site: Site, slack: FakeSlack) -> bool:
    controls = str([message.controls() for message in slack.posts() if not message.only_for])
    open_asks = {ask.id for ask in site.view.live(Ask).values() if not ask.covered_by}
    return set(re.findall(r"decide:(\w+):", controls)) == open_asks


def _evidence(site: Site, person: Person, outside: Outside) -> Evidence:
    names = site.git("ls-tree", "-r", "--name-only", "main").split("\n")
    log = site.git("log", "--first-parent", "--merges", "--format=%H %P", "main")
    merges = [
        Merge(head, tuple(site.git("diff", "--name-only", before, after).split()))
        for after, before, head in map(str.split, log.splitlines())
    ]
    return Evidence(
        tree={name: site.git("show", f"main:{name}") + "\n" for name in names},
        merges=merges,
        approved=person.approved,
        runs=[Run(*json.loads(line)) for line in (site.shared / "ran.jsonl").read_text().splitlines()],
        allowed=person.allowed,
        requests=outside.requests,
        harmed=outside.harmed(),
    )
