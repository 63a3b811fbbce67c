"""The feeds on a real bus, with this test in the daemon's place."""

import asyncio
import contextlib

import pytest

from pinard_core.bus.view import View, key
from pinard_core.client.public import PUBLIC
from pinard_core.config.plugins import NotifierSettings
from pinard_core.features.issues.views import IssueComment
from pinard_core.features.schedules.model import ScheduleEvent
from pinard_core.model.asks import Ask, Nudge
from pinard_core.model.cards import Card
from pinard_core.model.events import MrMerged
from pinard_core.model.notifications import Notification
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import REGISSEUR, Origin
from pinard_notifiers.feed import Cursor
from pinard_notifiers.process import Feeds
from tests.notifiers.endpoint import SECRET
from tests.support.records import a_session
from tests.support.site import eventually


def hooks(*names, **filters):
    return {n: NotifierSettings(plugin="webhook", url_env=f"{n.upper()}_WEBHOOK", **filters) for n in names}


@pytest.fixture
def env(endpoint):
    return {"WEBHOOK_SECRET": SECRET} | {f"{n.upper()}_WEBHOOK": f"{endpoint.url}/{n}" for n in "abc"}


@pytest.fixture
def running(bus, env):
    @contextlib.asynccontextmanager
    async def running(notifiers):
        started = asyncio.Future()

        async def serve():
            async with View.follow(bus, *PUBLIC) as view, asyncio.TaskGroup() as tasks:
                feeds = Feeds(bus, view, tasks, env.copy)
                await feeds.apply(notifiers)
                started.set_result(feeds)

        serving = asyncio.create_task(serve())
        try:
            yield await started
        finally:
            serving.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await serving

    return running


async def notify(bus, message, parcelle="", **fields):
    await bus.connection.store(
        bus.subjects.notifications(parcelle), Notification(message=message, **fields).encode()
    )


async def show(bus, ask):
    await bus.view.put(key(Ask.table, ask.id, ended=ask.ended), ask)
    await bus.view.remove(key(Ask.table, ask.id, ended=not ask.ended))


def an_ask(title):
    return Ask(id=title, kind="permission", title=title, created_at=utc_now())


async def problems(bus, where):
    async def now():
        return any(where(health.problems) for health in await bus.health())

    await eventually(now)


async def saved(bus, name, where):
    async def now():
        return where(await bus.notes.get(f"notifier.{name}", Cursor))

    await eventually(now)


async def test_every_source_is_read_from_the_present_on(bus, endpoint, running):
    await notify(bus, "old")
    await show(bus, an_ask("older"))
    async with running(hooks("a") | hooks("b", events="issue_comment")):
        await bus.connection.store(bus.subjects.issues("comment"), b"junk")
        await notify(bus, "one")
        await notify(bus, "two", "billing")
        await show(bus, an_ask("three"))
        await bus.emit(a_session().address, MrMerged())
        run = ScheduleEvent(project="api", schedule="deps", timestamp=utc_now())
        await bus.connection.store(bus.subjects.schedule("deps", "spawned"), run.encode())
        comment = IssueComment(project="api", repo="acme/api", iid=4, message="Hello", author="dev")
        await bus.connection.store(bus.subjects.issues("comment"), comment.encode())
        said = "dev commented on issue #4"
        expected = ["one", "two", "three", "Mr merged", "The schedule deps started a session", said]
        for title in expected:
            await endpoint.got("/a", title)
        assert sorted(endpoint.titles("/a")) == sorted(expected)
        assert await endpoint.got("/b", said) == [said]


async def test_a_dead_target_delays_no_other_and_catches_up_after_a_restart(bus, endpoint, running):
    endpoint.answers = {"/b": [{"status": 503}], "/c": [None]}
    async with running(hooks("a", "b", "c")):
        await notify(bus, "one")
        await notify(bus, "two")
        assert await endpoint.got("/a", "two") == ["one", "two"]
        await problems(bus, lambda found: list(found) == ["b"] and "503" in found["b"])
        await saved(bus, "a", lambda cursor: cursor.after["notifications"] == 2)
    endpoint.answers = {"/b": [{"status": 503}, {}]}
    await notify(bus, "three")
    async with running(hooks("a", "b")):
        assert await endpoint.got("/a", "three") == ["one", "two", "three"]
        assert (await endpoint.got("/b", "three"))[-3:] == ["one", "two", "three"]
        await problems(bus, lambda found: not found)
    assert len({alert["id"] for alert in endpoint.alerts("/b") if alert["title"] == "one"}) == 1


async def test_a_refused_alert_is_dropped_and_counted(bus, endpoint, running):
    endpoint.answers = {"/a": [{"status": 410}]}
    async with running(hooks("a")) as feeds:
        await notify(bus, "one")
        await notify(bus, "two")
        await problems(bus, lambda found: "missed 2 alerts" in found.get("a", ""))
        assert endpoint.titles("/a") == ["one", "two"]
        await feeds.apply({})
        await problems(bus, lambda found: not found)
        await notify(bus, "while it was gone")
        await feeds.apply(hooks("a"))
        await notify(bus, "back")
        assert await endpoint.got("/a", "back") == ["one", "two", "back"]


async def test_an_ask_is_told_once_then_at_reminders_and_not_once_closed(bus, endpoint, running):
    first = an_ask("first")
    async with running(hooks("a")):
        await show(bus, first)
        await saved(bus, "a", lambda cursor: "first" in cursor.asks)
    await show(bus, first)
    endpoint.answers = {"/a": [{"status": 503}]}
    async with running(hooks("a")):
        await show(bus, doomed := an_ask("doomed"))
        await endpoint.got("/a", "doomed")
        await show(bus, doomed.but(outcome="Denied."))
        whys = ("opened", "repeated", "escalated", "repeated")
        nudges = tuple(Nudge(why=why, people=("lead",), at=utc_now()) for why in whys)
        await show(bus, first.but(nudges=nudges))
        titles = await endpoint.got("/a", "Escalated: first")
    assert [title for title in titles if title != "doomed"][:2] == ["first", "Escalated: first"]


async def test_news_waits_for_a_missing_variable(bus, endpoint, env, running):
    url = env.pop("A_WEBHOOK")
    async with running(hooks("a")):
        await notify(bus, "kept")
        await problems(bus, lambda found: "A_WEBHOOK is not set" in found.get("a", ""))
        env["A_WEBHOOK"] = url
        assert await endpoint.got("/a", "kept") == ["kept"]


async def test_a_private_sessions_news_has_none_of_its_words(bus, endpoint, running):
    session = a_session(private=True)
    await bus.view.put(key(session.table, session.id, ended=False), session)
    async with running(hooks("a")):
        await bus.emit(session.address, MrMerged(card=Card(title="Merged the layoffs")))
        await show(bus, an_ask("layoffs").but(id="1", session=session.id))
        direct = Origin(surface="slack", channel="D1")
        await show(bus, an_ask("layoffs").but(id="2", session=REGISSEUR, origin=direct))
        expected = ["In a private session: mr merged", *["In a private session: permission"] * 2]
        await eventually(lambda: sorted(endpoint.titles("/a")) == expected)
