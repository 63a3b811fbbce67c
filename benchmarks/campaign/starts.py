"""The ways in which people start a session: a command, a schedule, an issue or a conductor."""

import asyncio
import contextlib
import time

import yaml

from benchmarks.campaign.chats import NOT_ACKNOWLEDGED
from benchmarks.campaign.checker import ACCEPTED
from benchmarks.campaign.plan import Script
from benchmarks.campaign.stage import Stage

_LEAP_DAY, _NEXT_MINUTE = {"cron": "0 9 29 2 *", "enabled": False}, {"cron": "* * * * *", "once": True}


class Starts:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._schedules: dict[str, dict[str, object]] = {}
        # By the name of the session that each would start.
        self.tried: dict[str, Script] = {}

    async def make(self, person: str, name: str, script: Script) -> None:
        chat, task = self._stage.chat, f"order {name}-0 commit"
        self.tried[name] = script
        with contextlib.suppress(*NOT_ACKNOWLEDGED):
            if script.way == "issues":
                self._stage.gitlab.project.open_issue(person, task)
            elif script.way == "conductors":
                await chat.command(person, "ask", f"delegate {script.vigne} {name}-0")
            elif script.way == "schedules":
                when = _NEXT_MINUTE if script.by_the_clock else _LEAP_DAY
                self._schedule(f"{name}-0", {"project": script.vigne, "prompt": task, **when})
                if script.by_the_clock:
                    await asyncio.sleep(60 - time.time() % 60)
                else:
                    await chat.command(person, "schedule", "run", f"{name}-0")
            else:
                await chat.command(person, "spawn", script.vigne, task)

    def _schedule(self, name: str, schedule: dict[str, object]) -> None:
        self._schedules[name] = schedule
        draft = self._stage.site.folder / "schedules.yaml"
        draft.write_text(yaml.safe_dump({"schedules": self._schedules}))
        draft.replace(self._stage.site.root / draft.name)

    def answers(self, name: str) -> list[str]:
        return self._stage.chat.answers(f"{name}-0")

    def is_accepted(self, name: str) -> bool:
        """Whether Pinard owes a session. An issue or a slot needs no answer, and a goal gets a thread."""
        script = self.tried[name]
        if script.way == "issues" or script.by_the_clock:
            return True
        goal = script.way == "conductors" and self._stage.chat.roots(f"delegate {script.vigne} {name}-0")
        return bool(goal) or any(map(ACCEPTED.search, self.answers(name)))
