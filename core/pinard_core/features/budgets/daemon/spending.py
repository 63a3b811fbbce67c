"""Keeps what each day's turns used, and answers for it."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from pinard_core.daemon.context import Daemon
from pinard_core.features.budgets.model import (
    CostQuery,
    Costs,
    Day,
    Line,
    charged,
    check_days,
    costs,
    grouped,
)
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session, Usage
from pinard_core.store.change import Change, Records


def _local(daemon: Daemon, moment: datetime) -> datetime:
    zone = daemon.config.budgets.timezone
    return moment.astimezone(ZoneInfo(zone) if zone else None)


def _day(records: Records, when: date) -> Day:
    return records.get(Day, when.isoformat()) or Day(id=when.isoformat())


def today(daemon: Daemon, change: Change) -> Day:
    return _day(change, _local(daemon, change.now).date())


def next_hour(daemon: Daemon, now: datetime) -> datetime:
    """Midnight is one of these, even on a day when the clocks change."""
    local = _local(daemon, now)
    return now + timedelta(minutes=60 - local.minute, seconds=-local.second)


def charge(daemon: Daemon, change: Change, session: Session, usage: Usage) -> None:
    day = today(daemon, change)
    for earlier in change.live(Day).values():
        change.save(earlier.but(over=earlier.id != day.id))
    change.save(charged(day, session, usage).but(over=False))


def _lines(daemon: Daemon, days: int) -> list[Line]:
    last = _local(daemon, utc_now()).date()
    return [ln for back in range(days) for ln in _day(daemon.store, last - timedelta(back)).lines.values()]


def cost_since(daemon: Daemon, since: datetime) -> str:
    """A line for each day on which a turn ended."""
    days = (_local(daemon, utc_now()).date() - _local(daemon, since).date()).days + 1
    return "\n".join(f"{row.name}: {row.words}" for row in reversed(grouped(_lines(daemon, days), "day")))


async def answer(daemon: Daemon, query: CostQuery, actor: Actor) -> Costs:
    return costs(_lines(daemon, check_days(query.days)), query)
