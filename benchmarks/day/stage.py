"""One day on the real system, from an empty repository to the evidence."""

import asyncio
import json
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.day import workload
from benchmarks.day.checks import Evidence, Run, faults
from benchmarks.day.measure import Post, notifications
from benchmarks.day.person import Person
from benchmarks.day.phone import Phone
from benchmarks.rig import scratch_site
from pinard_core.model.sessions import Session
from tests.journeys.slack.talk import LEAD
from tests.standins.slack import FakeSlack
from tests.support.site import PATIENCE, Site, eventually, is_alive

OFF = {
    "grants": {"enabled": False},
    "incidents": False,
    "collisions": False,
}
# The rest is on by default.
ON = {"budgets": {"session": f"${workload.BUDGET_DOLLARS}"}}

_POLL_SECONDS = 1
# Long enough for a poll to notice a branch that has moved.
_QUIET_SECONDS = 1.5 * _POLL_SECONDS
_MOVING = {"queued", "starting", "working", "detecting", "ci_running", "merging", "stopping", "conflict"}


@dataclass(frozen=True)
class Outcome:
    notifications: list[Post]
    clicks: list[str]
    faults: list[str]
    transcript: str


async def live(seed: int, sessions: int, *, features: bool) -> Outcome:
    day = workload.tasks(seed, sessions)
    async with FakeSlack() as slack, scratch_site() as site:
        for name, text in workload.REPOSITORY.items():
            site.commit(name, text)
        site.git("rm", "-q", "README.md")
        site.git("commit", "-qm", "Start the day")
        agent = [sys.executable, Path(__file__).with_name("agent.py"), site.folder, seed, sessions]
        await site.up(
            env=slack.env,
            agent="day",
            agents={"day": {"command": list(map(str, agent))}},
            people={"lead": {"role": "approver", "slack": LEAD}},
            chat={"slack": {"channel": slack.channel}},
            vigne={"tests": {"command": workload.CHECKS}},
            max_workers=sessions,
            poll_seconds=_POLL_SECONDS,
            **(ON if features else OFF),
        )
        await slack.until(lambda: slack.open_sockets, PATIENCE)
        phone = Phone(slack)
        person = Person(phone, partial(_settle, site, slack, site.pid("daemon")), in_batches=features)
        listening = asyncio.create_task(phone.listen())
        try:
            await _batch(phone, person, [task for task in day if not task.afternoon])
            site.commit(workload.BREAKAGE, "withdrawn==1.0\n")
            await _batch(phone, person, [task for task in day if task.afternoon])
        except AssertionError as error:
            raise RuntimeError(f"The day stalled.\n{slack.transcript()}") from error
        finally:
            listening.cancel()
        found = [
            *faults(day, _evidence(site, person)),
            *(f"{session.id} is still {session.status}" for session in site.view.live(Session).values()),
            *(f"Slack would have refused: {violation}" for violation in slack.violations),
        ]
        return Outcome(notifications(phone.posts.values()), phone.clicks, found, slack.transcript())


async def _batch(phone: Phone, person: Person, tasks: list[workload.Task]) -> None:
    for task in tasks:
        await phone.hand_out(task.name)
    await person.sit()


async def _settle(site: Site, slack: FakeSlack, daemon: int) -> None:
    """Stands for time passing: the person learns nothing from it but that it is time to look."""
    last, since = None, time.monotonic()

    def at_rest() -> bool:
        nonlocal last, since
        if not is_alive(daemon):
            raise RuntimeError("The daemon died.")
        now = (site.view.revision, len(slack.calls))
        if now != last or any(session.status in _MOVING for session in site.view.live(Session).values()):
            last, since = now, time.monotonic()
        return time.monotonic() - since > _QUIET_SECONDS

    await eventually(at_rest, "the sessions come to rest", 2 * PATIENCE)


def _evidence(site: Site, person: Person) -> Evidence:
    names = site.git("ls-tree", "-r", "--name-only", "main").split("\n")
    merges = site.git("log", "--first-parent", "--merges", "--format=%P", "main").splitlines()
    log = (site.folder / "ran.jsonl").read_text().splitlines()
    return Evidence(
        tree={name: site.git("show", f"main:{name}") + "\n" for name in names},
        merged=[parents.split()[1] for parents in merges],
        approved=person.approved,
        runs=[Run(*json.loads(line)) for line in log],
        permits=person.permits,
    )
