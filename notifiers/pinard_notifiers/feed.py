"""One target's feed: it reads the news with its own cursors, and retries each alert while it matters."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from pinard_core.bus import subjects
from pinard_core.bus.client import Bus, decode, place_of
from pinard_core.bus.connection import Msg
from pinard_core.bus.problems import Problems
from pinard_core.bus.view import View
from pinard_core.config.plugins import NotifierSettings
from pinard_core.features.issues.views import IssueComment, NewIssue
from pinard_core.features.schedules.model import ScheduleEvent
from pinard_core.model.asks import Ask
from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.limits import backoff
from pinard_core.model.notifications import Alert, Notification
from pinard_core.model.privacy import direct_origin
from pinard_core.model.record import Record, Stored, utc_now
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.plugins.protocols.notifier import Busy
from pinard_core.plugins.target import Target
from pinard_core.system.service import retry_forever, woken
from pinard_notifiers import news

log = logging.getLogger(__name__)

# Older than this when its turn comes, an alert is history.
NEWS_FOR = timedelta(days=1)
# By the alert's age, so that a restart does not begin again, and a dead target's backlog drains.
_RETRY_FOR = timedelta(hours=1)
_FEWEST_ATTEMPTS = 3
_LONGEST_PAUSE = 60
_LONGEST_REQUESTED_PAUSE = 600

_VARIABLES_SECONDS = 2


_KEY = "notifier.{}"


def retry_pause(error: PinardError, attempts: int, age: timedelta) -> float | None:
    """Seconds until the next attempt, or None if there is to be none."""
    if not isinstance(error, Unavailable | ConfigError):
        return None
    if attempts >= _FEWEST_ATTEMPTS and age >= _RETRY_FOR:
        return None
    requested = min(error.seconds, _LONGEST_REQUESTED_PAUSE) if isinstance(error, Busy) else 0
    return max(requested, backoff(0.25, _LONGEST_PAUSE, attempts))


class Sender:
    def __init__(self, target: Target, problems: Problems) -> None:
        self._target = target
        self._problems = problems
        self._name = target.name
        self._one_at_a_time = asyncio.Lock()
        # Since the target last took one.
        self._dropped = 0

    async def await_variables(self) -> None:
        """Wait until the target's variables are right. Nothing tells of an edit to .env, so this polls."""
        while True:
            try:
                self._target.prepare()
            except ConfigError as error:
                self._problems.note(self._name, f"{self._name} is not set up. {error}")
                await asyncio.sleep(_VARIABLES_SECONDS)
            else:
                return self._problems.clear(self._name)

    async def deliver(self, alert: Alert, matters: Callable[[], object] = lambda: True) -> None:
        """Send an alert, and return once it was taken, was given up, or no longer matters."""
        if utc_now() - alert.at > NEWS_FOR:
            return log.warning("%s is not told of a %s, which is over a day old.", self._name, alert.event)
        for attempts in itertools.count(1):
            try:
                async with self._one_at_a_time:
                    if not matters():
                        return None
                    await self._target.send(alert)
            except PinardError as error:
                pause = retry_pause(error, attempts, utc_now() - alert.at)
                self._dropped += pause is None
                self._complain(error)
                if pause is None:
                    return None
                await asyncio.sleep(pause)
            else:
                self._dropped = 0
                return self._problems.clear(self._name)
        raise AssertionError("the count never ends")

    def _complain(self, error: PinardError) -> None:
        dropped = f", and has missed {plural(self._dropped, 'alert')}" if self._dropped else ""
        advice = f"(try it with `pinard notify --test {self._name}`)"
        self._problems.note(self._name, f"{self._name} is failing{dropped} {advice}. {error}")


@dataclass(frozen=True)
class Source:
    stream: str
    subject: str
    read: Callable[[Bus, Msg], Alert | None]


def sources(names: subjects.Subjects) -> dict[str, Source]:
    """The streams that carry news, by the names that cursors use."""
    return {
        "events": Source(subjects.EVENTS, names.agent(None, "events.>"), _event),
        "notifications": Source(subjects.NOTIFICATIONS, names.notifications(), _notification),
        "parcelles": Source(subjects.NOTIFICATIONS, names.notifications("*"), _notification),
        "issues": Source(subjects.ISSUES, names.issues("*"), _issue),
        "schedules": Source(subjects.SCHEDULES, names.schedule("*", "*"), _schedule),
    }


def _stamp(bus: Bus, message: Msg) -> news.Stamp:
    place = message.metadata
    return news.Stamp(bus.subjects.vignoble, f"{place.stream} {place_of(message)}", place.timestamp)


def _event(bus: Bus, message: Msg) -> Alert | None:
    found = bus.happening(message)
    return news.of_event(_stamp(bus, message), found.address.session, found.event) if found else None


def _notification(bus: Bus, message: Msg) -> Alert | None:
    found = decode(Notification, message)
    return news.of_notification(_stamp(bus, message), found) if found else None


def _issue(bus: Bus, message: Msg) -> Alert | None:
    found = decode(NewIssue, message) if message.subject.endswith(".new") else decode(IssueComment, message)
    return news.of_issue(_stamp(bus, message), found) if found else None


def _schedule(bus: Bus, message: Msg) -> Alert | None:
    found, status = decode(ScheduleEvent, message), message.subject.rpartition(".")[2]
    return news.of_schedule(_stamp(bus, message), status, found) if found else None


class Cursor(Record):
    # By source: the last message that was dealt with.
    after: dict[str, int]
    # By open ask: its alerts that were dealt with. The view is rewritten at each start, so no number serves.
    asks: dict[str, tuple[str, ...]]


async def load_cursor(bus: Bus, view: View, name: str, *, from_start: bool = False) -> Cursor:
    """A new target starts at the present. One whose cursor was lost with the bus's store starts over."""
    if cursor := await bus.notes.get(_KEY.format(name), Cursor):
        return cursor
    cursor = Cursor(
        after={
            id: 0 if from_start else await bus.connection.last_sequence(s.stream)
            for id, s in sources(bus.subjects).items()
        },
        asks={
            id: tuple(alert.id for alert in news.of_ask(bus.subjects.vignoble, ask))
            for id, ask in view.live(Ask).items()
        },
    )
    await bus.notes.put(_KEY.format(name), cursor)
    return cursor


async def keep_cursors(bus: Bus, names: set[str]) -> None:
    """Forget the cursors of all other targets, so that one that comes back is a new one."""
    for key in set(await bus.notes.keys(_KEY.format("*"))) - set(map(_KEY.format, names)):
        await bus.notes.remove(key)


@dataclass
class Feed:
    bus: Bus
    view: View
    name: str
    settings: NotifierSettings
    sender: Sender
    cursor: Cursor
    # Gives an alert the priority that the configuration does now.
    rank: Callable[[Alert], Alert]
    _saving: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def run(self) -> None:
        await self.sender.await_variables()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow_asks())
            for id, source in sources(self.bus.subjects).items():
                tasks.create_task(self._follow(id, source))

    async def _follow(self, id: str, source: Source) -> None:
        reader = self.bus.connection.read(source.stream, source.subject, self.cursor.after[id], follow=True)
        async with contextlib.aclosing(reader) as messages:
            async for message in messages:
                if not (alert := source.read(self.bus, message)):
                    continue
                if self.settings.wants(alert := self.rank(alert)):
                    await self.sender.deliver(await self._shown(alert))
                # Past unwanted news too, or a wider filter would replay it.
                await self._save(after=self.cursor.after | {id: message.metadata.sequence.stream})

    async def _follow_asks(self) -> None:
        changed = asyncio.Event()

        def notice(record: Stored) -> None:
            if isinstance(record, Ask):
                changed.set()

        self.view.listeners.append(notice)
        try:
            while True:
                for ask in sorted(self.view.live(Ask).values(), key=lambda ask: ask.created_at):
                    await self._tell(ask)
                await woken(changed, None)
        finally:
            self.view.listeners.remove(notice)

    async def _tell(self, ask: Ask) -> None:
        alerts = news.of_ask(self.bus.subjects.vignoble, ask)
        if not (fresh := [alert for alert in alerts if alert.id not in self.cursor.asks.get(ask.id, ())]):
            return
        if wanted := list(filter(self.settings.wants, map(self.rank, fresh))):
            alert = news.summing_up(wanted)
            alert = news.discreet(alert) if direct_origin(ask) else await self._shown(alert)
            await self.sender.deliver(alert, partial(self.view.current, Ask, ask.id))
        told = self.cursor.asks | {ask.id: tuple(alert.id for alert in alerts)}
        await self._save(asks={id: ids for id, ids in told.items() if self.view.current(Ask, id)})

    async def _shown(self, alert: Alert) -> Alert:
        """Any target may have more readers than the place where a private session's task was given."""
        if not alert.session:
            return alert
        session = await retry_forever(partial(self.view.get, Session, alert.session))
        return news.discreet(alert) if session and session.private else alert

    async def _save(self, **changes: object) -> None:
        self.cursor = self.cursor.but(**changes)
        async with self._saving:
            await retry_forever(lambda: self.bus.notes.put(_KEY.format(self.name), self.cursor))
