"""Gathers each conductor's news from the bus, and sends it in batches to its inbox."""

import asyncio
from collections.abc import Hashable
from datetime import datetime
from functools import partial

from pinard_core.bus import subjects
from pinard_core.bus.client import decode
from pinard_core.bus.connection import Msg
from pinard_core.bus.subjects import Consumer, Subjects
from pinard_core.config.fleet import Conductors
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session, reconcile
from pinard_core.features.conductors.daemon.call import save_usage, usage_of
from pinard_core.features.conductors.model import news
from pinard_core.features.conductors.model.authority import ConductorUsage, charged
from pinard_core.features.conductors.model.news import Item, PendingNews
from pinard_core.features.issues.views import IssueComment, NewIssue
from pinard_core.features.schedules.model import ScheduleEvent
from pinard_core.model.messages import InboxMessage
from pinard_core.model.notifications import Notification
from pinard_core.model.sessions import NEWS, Session, State, workers_in
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever


def consumers(names: Subjects, conductor: Session) -> list[Consumer]:
    if conductor.post == "maitre":
        heard = {
            subjects.EVENTS: names.agent(conductor.address.but(session="*"), "events.>"),
            subjects.NOTIFICATIONS: names.notifications(conductor.parcelle),
        }
    else:
        heard = {
            subjects.NOTIFICATIONS: names.notifications(),
            subjects.ISSUES: names.issues("*"),
            subjects.SCHEDULES: names.schedule("*", "*"),
        }
    name = f"hearing-{names.vignoble}-{conductor.id}"
    return [Consumer(stream, name, subject) for stream, subject in heard.items()]


async def _run(daemon: Daemon) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(per_session(daemon.store, _phase, partial(_listen, daemon)))
        tasks.create_task(reconcile(_deliver, _matters)(daemon))


def _phase(session: Session) -> Hashable | None:
    return session.created_at if session.conducts and not (session.ending or session.ended) else None


def _matters(record: object) -> bool:
    return isinstance(record, PendingNews | ConductorUsage) or (
        isinstance(record, Session) and record.conducts
    )


async def _listen(daemon: Daemon, conductor: Session) -> None:
    async with asyncio.TaskGroup() as tasks:
        for consumer in consumers(daemon.bus.subjects, conductor):
            tasks.create_task(_consume(daemon, conductor, consumer))


async def _consume(daemon: Daemon, conductor: Session, consumer: Consumer) -> None:
    connection = daemon.bus.connection
    await retry_forever(partial(connection.declare, consumer))
    while True:
        message = await connection.next(consumer)
        fresh = message.metadata.timestamp >= conductor.created_at
        if fresh and (item := _read(daemon, consumer.stream, message)):
            item, sequence = item.but(text=daemon.redact(item.text)), message.metadata.sequence.stream
            with daemon.store.change() as change:
                hearing = change.get(PendingNews, conductor.id) or PendingNews(id=conductor.id)
                change.save(news.heard(hearing, item, consumer.stream, sequence, change.now))
        await connection.acknowledge(message)


def _read(daemon: Daemon, stream: str, message: Msg) -> Item | None:
    last_word = message.subject.rpartition(".")[2]
    match stream:
        case subjects.EVENTS if happening := daemon.bus.happening(message):
            session = daemon.store.get(Session, happening.address.session)
            return news.of_session(session, happening.event) if session else None
        case subjects.NOTIFICATIONS if notification := decode(Notification, message):
            return news.of_notification(notification)
        case subjects.SCHEDULES if run := decode(ScheduleEvent, message):
            return news.of_schedule(last_word, run)
        case subjects.ISSUES:
            issue = decode(NewIssue, message) if last_word == "new" else decode(IssueComment, message)
            return news.of_issue(issue) if issue else None
    return None


def _deliver(daemon: Daemon, change: Change) -> datetime | None:
    if not (settings := daemon.config.conductors):
        return None
    times = [_offer(change, hearing, settings) for hearing in change.live(PendingNews).values()]
    return min(filter(None, times), default=None)


def _offer(change: Change, hearing: PendingNews, settings: Conductors) -> datetime | None:
    """Send the news if it is due, or say when it will be. It waits for a busy conductor, to make one turn."""
    conductor, due = change.session(hearing.id), news.due(hearing, settings.batch_seconds)
    if not due or conductor.state is not State.IDLE or conductor.ending:
        return None
    if due > change.now:
        return due
    usage = charged(usage_of(change, conductor.id), "turns", settings.max_turns_per_hour, change.now)
    save_usage(change, usage)
    if not usage.stopped:
        text = news.bulletin(hearing, conductor, workers_in(change.live(Session)).values())
        change.send(conductor, InboxMessage(type=NEWS, message=text))
        change.save(news.told(hearing))
    return None


DUTY = Duty(_run)
