"""Popups on the stand-in and a real bus, with the test in the daemon's place."""

import asyncio
import contextlib
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from pinard_core.bus import view
from pinard_core.bus.credentials import connect
from pinard_core.bus.sign_in import WHEREABOUTS, Whereabouts
from pinard_core.config.section import Section
from pinard_core.model.asks import Ask, Nudge
from pinard_core.model.cards import Part
from pinard_core.model.commands import LOCAL, Decide, Result
from pinard_core.model.errors import Unavailable
from pinard_core.model.notifications import Alert
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.desktop import process
from pinard_notifiers.desktop.checkup import examine, try_live
from tests.support.desktop import Gnome, Kde
from tests.support.records import NOW, a_session
from tests.support.site import PATIENCE, eventually


@pytest.fixture(autouse=True)
def on_the_desktop(site, desktop, monkeypatch):
    site.configure()
    site.env |= desktop.env
    (browser := site.folder / "browser").write_text(f'#!/bin/sh\necho "$@" >> {site.folder}/opened\n')
    browser.chmod(0o755)
    site.env["BROWSER"] = str(browser)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", desktop.env["DBUS_SESSION_BUS_ADDRESS"])
    monkeypatch.setattr(process, "_TICK_SECONDS", 0.02)


class Stage:
    def __init__(self, bus):
        self.bus = bus
        self.commands = asyncio.Queue()

    async def open(self, id, kind="permission", code="ls"):
        parts = (Part(style="code", text=code),)
        return await self.save(Ask(id=id, kind=kind, title="Well?", parts=parts, created_at=NOW))

    async def save(self, ask):
        await self.bus.view.put(view.key(Ask.table, ask.id, ended=ask.ended), ask)
        if ask.ended:
            await self.bus.view.remove(view.key(Ask.table, ask.id, ended=False))
        return ask

    async def answer(self, result):
        command = Decide.model_validate_json((await asyncio.wait_for(self.commands.get(), PATIENCE)).data)
        await self.bus.connection.announce(self.bus.subjects.result(LOCAL, command.id), result.encode())
        return command


@pytest.fixture
async def stage(site, nats_server, on_the_desktop):
    site.env["PINARD_NATS_URL"] = nats_server.access.url
    site.vignoble.state.mkdir()
    async with connect(site.vignoble, LOCAL) as bus:
        await bus.set_up()
        stage = Stage(bus)
        async with bus.connection.listen(bus.subjects.command(LOCAL, "decide"), stage.commands.put_nowait):
            popups = stage.popups = asyncio.create_task(process._on_each_screen(site.vignoble, wait=False))
            yield stage
            popups.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await popups


async def test_markup_is_escaped_only_where_it_would_be_obeyed(stage, desktop):
    ask = await stage.open("a1", code="a <b>&& c")
    assert "a &lt;b&gt;&amp;&amp; c" in (await desktop.popup(ask)).body
    await desktop.stop()
    desktop.capabilities = ["body"]
    await desktop.start()
    popup = await desktop.popup(ask)
    assert "a <b>&& c" in popup.body and "pinard decide a1 allow | always | deny" in popup.body


async def test_a_stop_just_as_a_popup_goes_up_takes_it_down(stage, desktop, monkeypatch):
    notify = desktop._Notify
    monkeypatch.setattr(desktop, "_Notify", lambda *arguments: stage.popups.cancel() and notify(*arguments))
    await stage.open("a1")
    await asyncio.wait([stage.popups], timeout=PATIENCE)
    assert [popup.open for popup in desktop.history] == [False]


async def test_a_refused_click_is_told_and_the_popup_returns(stage, desktop):
    ask = await stage.open("a1")
    await desktop.click(await desktop.popup(ask), "deny")
    command = await stage.answer(Result(status="refused", text="Not <you>."))
    assert (command.ask, command.option, command.speaker.surface) == ("a1", "deny", "desktop")
    assert "Not &lt;you&gt;." in (await desktop.popup("was refused")).body
    assert (await desktop.popup(ask)).buttons


async def test_a_click_with_the_bus_down_is_told(stage, desktop, nats_server):
    popup = await desktop.popup(await stage.open("a1"))
    await nats_server.stop()
    await desktop.click(popup, "allow")
    assert not (await desktop.popup("did not reach Pinard")).stays


async def test_changes_are_typed_where_the_desktop_takes_text(stage, desktop):
    ask = await stage.open("a1", "needs_approval")
    assert list((await desktop.popup(ask)).buttons) == ["approve", "ack"]
    await desktop.stop()
    desktop.capabilities.append("inline-reply")
    await desktop.start()
    await desktop.reply(await desktop.popup(ask), "Add a test")
    command = await stage.answer(Result(text="Done."))
    assert (command.option, command.text) == ("changes", "Add a test")


async def test_a_dismissed_popup_stays_away_until_a_reminder(stage, desktop):
    ask = await stage.open("a1")
    await desktop.dismiss(await desktop.popup(ask))
    later = await desktop.popup(await stage.open("a2"))
    assert desktop.showing == [later]
    nudges = tuple(Nudge(why=why, people=("dev",), at=NOW) for why in ("opened", "repeated"))
    await stage.save(ask.but(nudges=nudges))
    await desktop.popup(ask)
    assert stage.commands.empty()


async def test_a_burst_becomes_one_summary(stage, desktop, monkeypatch):
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", PATIENCE)
    monkeypatch.setattr("pinard_notifiers.desktop.presenter._SUMMARY_SECONDS", 0.2)
    asks = [await stage.open(f"a{number:02}") for number in range(12)]
    summary = await desktop.popup("12 requests are waiting")
    assert desktop.showing == [summary]
    await desktop.click(summary, "oldest")
    assert "allow" in (await desktop.popup(asks[0])).buttons
    await desktop.popup("11 requests are waiting")
    for ask in asks:
        await stage.save(ask.but(outcome="Denied."))
    await desktop.until(lambda: not desktop.showing)


async def test_a_summary_whose_asks_close_one_by_one_brings_no_new_popup(stage, desktop, monkeypatch):
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", PATIENCE)
    monkeypatch.setattr("pinard_notifiers.desktop.presenter._SUMMARY_SECONDS", PATIENCE)
    asks = [await stage.open(f"a{number}") for number in range(4)]
    summary = await desktop.popup("4 requests are waiting")
    await stage.save(asks[0].but(outcome="Denied."))
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", -1)
    later = await desktop.popup(await stage.open("b1"))
    assert desktop.history[-2:] == desktop.showing == [summary, later]
    for ask in asks[1:]:
        await stage.save(ask.but(outcome="Denied."))
    await desktop.gone(summary)
    assert desktop.history[-1] is later


async def test_a_summary_that_gets_no_lull_is_redrawn_all_the_same(stage, desktop, monkeypatch):
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", 3600)
    monkeypatch.setattr("pinard_notifiers.desktop.presenter._SUMMARY_SECONDS", 3600)
    monkeypatch.setattr("pinard_notifiers.desktop.presenter._LONGEST_HOLD_SECONDS", 0.2)
    for number in range(4):
        await stage.open(f"a{number}")
    await desktop.popup("4 requests are waiting")
    await stage.open("a4")
    await desktop.popup("5 requests are waiting")


async def test_show_the_oldest_passes_over_an_ask_that_has_closed(stage, desktop, monkeypatch):
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", 3600)
    monkeypatch.setattr("pinard_notifiers.desktop.presenter._SUMMARY_SECONDS", 3600)
    monkeypatch.setattr("pinard_notifiers.desktop.presenter._LONGEST_HOLD_SECONDS", 3600)
    asks = [await stage.open(f"a{number}") for number in range(4)]
    summary = await desktop.popup("4 requests are waiting")
    await stage.save(asks[0].but(outcome="Denied."))
    await stage.open("a4")
    # A popup of its own shows that all of this has been heard.
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", -1)
    await desktop.popup(await stage.open("a5"))
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", 3600)
    await desktop.click(summary, "oldest")
    assert "allow" in (await desktop.popup(asks[1])).buttons


@pytest.mark.parametrize("desktop", [Gnome], indirect=True)
async def test_on_gnome_an_ask_stays_with_its_buttons_and_none_is_pushed_out(stage, desktop, monkeypatch):
    monkeypatch.setattr("pinard_notifiers.desktop.board.BURST_SECONDS", -1)
    monkeypatch.setattr("pinard_notifiers.desktop.presenter._SUMMARY_SECONDS", 0.2)
    for id in ("a1", "a2", "a3", "a4"):
        popup = await desktop.popup(await stage.open(id))
        assert popup.stays and list(popup.buttons) == ["allow", "always", "deny"]
    summary = await desktop.popup("2 requests are waiting")
    assert {popup.id for popup in desktop.showing} == {summary.id, (await desktop.popup("a3")).id, popup.id}
    await desktop.click(summary, "oldest")
    await desktop.click(await desktop.popup("ask a1"), "deny")
    await stage.answer(Result(status="refused", text="Not you."))
    # A plain notice would wait unseen behind the others, and push one of them out.
    told = await desktop.popup("was refused")
    await desktop.popup("3 requests are waiting")
    assert told.critical and told.open and told.id < (await desktop.popup("ask a1")).id
    await desktop.dismiss(told)
    await desktop.popup("ask a4")
    assert not desktop.pushed_out


async def opened(site):
    file = site.folder / "opened"
    await eventually(lambda: file.exists() and file.read_text().endswith("\n"))
    address = file.read_text().strip()
    file.unlink()
    return address


@pytest.mark.parametrize("desktop", [Gnome], indirect=True)
async def test_a_click_on_a_popup_opens_its_thread_or_else_the_dashboard(stage, desktop, site):
    ask = await stage.open("a1")
    await desktop.click_text(await desktop.popup(ask))
    told = await desktop.popup("Nothing was opened")
    assert "pinard dashboard" in told.body

    await stage.bus.notes.put(WHEREABOUTS, Whereabouts(url="", direct_url="http://127.0.0.1:1"))
    await desktop.click_text(await desktop.popup(ask))
    page = Path((await opened(site)).removeprefix("file://"))
    assert "http://127.0.0.1:1/sign-in?code=" in page.read_text() and page.stat().st_mode & 0o077 == 0

    session = a_session().but(threads={"discord": "", "slack": "https://team.slack.test/archives/C1/p1"})
    await stage.bus.view.put(view.key(session.table, session.id, ended=False), session)
    await desktop.click_text(await desktop.popup(await stage.save(ask.but(id="a2", session=session.id))))
    assert await opened(site) == session.threads["slack"]
    assert stage.commands.empty()


@pytest.mark.parametrize("desktop", [Kde], indirect=True)
async def test_on_kde_a_refused_duplicate_is_shown_later_and_disturbs_no_other(stage, desktop):
    desktop.seconds = PATIENCE
    other, ask = await desktop.popup(await stage.open("a1")), await stage.open("a2")
    first = await desktop.popup(ask)
    nudges = tuple(Nudge(why=why, people=("dev",), at=NOW) for why in ("opened", "repeated"))
    await stage.save(ask.but(nudges=nudges))
    await desktop.until(lambda: desktop.refused)
    desktop.seconds = 0
    again = await desktop.popup(ask)
    assert desktop.history == [other, first, again] and desktop.showing == [other, again]
    # A critical popup would break through Do Not Disturb, and KDE needs none.
    assert again.stays and not again.critical


async def test_the_live_doctor_shows_a_popup_takes_it_down_and_leaves_the_asks(stage, desktop, site):
    ask = await desktop.popup(await stage.open("a1"))
    for how in ("taken down", "your click came back"):
        stop = asyncio.Event()
        trying = asyncio.create_task(try_live(site.vignoble, stop))
        popup = await desktop.popup("pinard doctor")
        await desktop.click(popup, "close") if "click" in how else stop.set()
        (finding,) = await trying
        assert finding.verdict == "ok" and how in finding.text and desktop.showing == [ask]
    assert stage.commands.empty()


async def test_after_sleep_it_shows_what_is_open_and_nothing_stale(stage, desktop, monkeypatch):
    kept, missed = await stage.open("a1"), await stage.open("a2")
    before = [await desktop.popup(kept), await desktop.popup(missed)]
    # No follower hears of this, just as a sleeping laptop would not.
    await stage.bus.view.remove(view.key(Ask.table, missed.id, ended=False))
    monkeypatch.setattr(process, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    await desktop.gone(before[1])
    after = [await desktop.popup(kept), await desktop.popup(await stage.open("a3"))]
    assert desktop.showing == after


async def test_the_notifier_shows_news_but_doubles_no_ask(desktop):
    notifier = registry.load("notifier", "desktop")(NotifierContext(Section(), {}))
    news = Alert(id="1", event="mr_merged", priority="info", at=NOW, title="Merged", text="<b>it")
    for event in ("permission", "schedule_spawned", "mr_merged"):
        await notifier.send(news.but(event=event))
    assert [(popup.title, popup.body) for popup in desktop.history] == [("Merged", "&lt;b&gt;it")]
    await desktop.stop()
    with pytest.raises(Unavailable, match="No notification service"):
        await notifier.send(news)


async def test_the_doctor_tells_what_a_desktop_lacks(site, desktop, monkeypatch):
    async def found():
        (finding,) = await examine(site.vignoble)
        return f"{finding.verdict}: {finding.text} {finding.fix}"

    assert (await found()).startswith("ok: Shown by stand-in")
    desktop.capabilities = ["body"]
    assert (await found()).startswith("warning: Shown by stand-in, with no buttons")
    await desktop.stop()
    assert (await found()).startswith("failed: No notification service") and "dunst" in await found()
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={desktop.folder}/absent")
    assert (await found()).startswith("failed: There is no D-Bus session")
    site.configure(desktop=False)
    assert (await found()).startswith("ok: Off")
