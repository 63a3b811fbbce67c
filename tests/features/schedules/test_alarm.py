import asyncio
import contextlib
from datetime import UTC, datetime, timedelta

from pinard_core.config.cron import Timetable
from pinard_core.features.schedules.daemon import alarm


async def test_a_slot_that_passes_while_the_machine_sleeps_rings_on_waking(monkeypatch):
    slept, looked, rung = timedelta(), asyncio.Event(), asyncio.Event()

    class WallClock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + slept

    async def glance(_self):
        looked.set()

    monkeypatch.setattr("apscheduler.schedulers.base.datetime", WallClock)
    monkeypatch.setattr(alarm, "_GLANCE_SECONDS", 0.02)
    monkeypatch.setattr(alarm.Alarm, "_glance", glance)
    with contextlib.closing(alarm.Alarm(rung.set)) as clock:
        clock.set([(Timetable("* * * * *", UTC), datetime.now(UTC) + timedelta(minutes=3))])
        await asyncio.wait_for(looked.wait(), 30)
        assert not rung.is_set()
        slept = timedelta(minutes=5)
        await asyncio.wait_for(rung.wait(), 30)
