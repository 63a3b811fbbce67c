"""Repeats, escalates and expires the asks that nobody answers."""

import asyncio
from datetime import datetime
from functools import partial

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.features.asks.daemon.asks import answer_request, audience_of
from pinard_core.features.asks.model import reminders
from pinard_core.features.asks.model.reminders import InTurn, Times
from pinard_core.model.asks import Ask
from pinard_core.model.record import utc_now
from pinard_core.store.change import Change
from pinard_core.system.service import pauses, retry_forever, woken


async def remind_forever(daemon: Daemon) -> None:
    changed = changes_to(daemon, Ask)
    while True:
        await _expire_overdue(daemon)
        with daemon.store.change() as change:
            deadline = _nudge(change, daemon.config)
        await woken(changed, (deadline - utc_now()).total_seconds() if deadline else None)


def _times(config: Config, ask: Ask) -> Times:
    usual, own = config.reminders, config.vignes.get(ask.vigne, config).reactions.escalations()
    return Times(usual.repeat_seconds, own.get(ask.kind, usual.escalate_seconds), usual.expire_seconds)


async def _expire_overdue(daemon: Daemon) -> None:
    with daemon.store.change() as change:
        if not _overdue(change, daemon.config):
            return
    await _commands_served(daemon)
    with daemon.store.change() as change:
        for ask in _overdue(change, daemon.config):
            _expire(change, ask)


def _overdue(change: Change, config: Config) -> list[Ask]:
    ends = (
        (ask, reminders.expiry(ask, audience_of(change, ask), _times(config, ask)))
        for ask in change.live(Ask).values()
    )
    return [ask for ask, end in ends if end and end <= change.now]


async def _commands_served(daemon: Daemon) -> None:
    """Wait for the queued commands: a click made while the daemon was down was made in time."""
    backlog = partial(daemon.bus.connection.backlog, daemon.bus.subjects.daemon_commands)
    for pause in pauses():
        if not await retry_forever(backlog):
            return
        await asyncio.sleep(pause)


def _expire(change: Change, ask: Ask) -> None:
    change.save(ask := reminders.timed_out(ask, change.now))
    answer_request(change, change.session(ask.session), InTurn.of(ask).request, allow=False, timed_out=True)
    change.audit("pinard", "daemon", "timed_out", ask.id, ask.outcome)


def _nudge(change: Change, config: Config) -> datetime | None:
    """Make the calls that are due. Returns the next deadline."""
    deadlines = []
    for ask in change.live(Ask).values():
        audience, times = audience_of(change, ask), _times(config, ask)
        change.save(nudged := reminders.nudged(ask, audience, times, change.now))
        deadlines.append(reminders.deadline(nudged, audience, times, change.now))
    return min(filter(None, deadlines), default=None)


DUTY = Duty(remind_forever)
