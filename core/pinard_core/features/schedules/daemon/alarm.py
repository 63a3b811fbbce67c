"""Rings at each slot of some timetables. Importing APScheduler is slow, so only schedules bring this in."""

import logging
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

from pinard_core.config.cron import Timetable

# Timers stand still while a laptop sleeps, so the wall clock is looked at this often.
_GLANCE_SECONDS = 20


class _Slots(BaseTrigger):  # type: ignore[misc]
    """Fires at a timetable's slots. APScheduler's own reading of a crontab line differs from cron's."""

    def __init__(self, timetable: Timetable, since: datetime) -> None:
        self._timetable = timetable
        self._since = since

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        return self._timetable.next(now if previous_fire_time else self._since)


class Alarm:
    def __init__(self, ring: Callable[[], None]) -> None:
        # It tells of every job that it adds or runs.
        logging.getLogger("apscheduler").setLevel(logging.WARNING)
        self._ring = ring
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._scheduler.start()

    def set(self, timetables: Iterable[tuple[Timetable, datetime]]) -> None:
        """Ring at each timetable's slots after the time beside it: at once, if one has passed."""
        self._scheduler.remove_all_jobs()
        for timetable, since in timetables:
            self._scheduler.add_job(self._rung, _Slots(timetable, since))
        self._scheduler.add_job(self._glance, "interval", seconds=_GLANCE_SECONDS)

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)

    # These are coroutines so that APScheduler runs them on the loop, and not in a thread.
    async def _rung(self) -> None:
        self._ring()

    async def _glance(self) -> None:
        """Waking for this is what makes APScheduler see the other jobs that are overdue."""
