import json

import pytest

from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.client.records import open_store
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.publisher import Publisher
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.sessions import Session, State
from tests.support.records import a_session


@pytest.fixture
def vignoble(tmp_path):
    return Vignoble(tmp_path / "test")


async def file_all(store):
    await store.file([store.unpublished.get_nowait() for _ in range(store.unpublished.qsize())])


def test_a_change_that_raises_leaves_nothing(vignoble):
    store = open_store(vignoble)
    with pytest.raises(ZeroDivisionError), store.change() as change:
        change.save(a_session())
        raise ZeroDivisionError
    assert store.live(Session) == open_store(vignoble).live(Session) == {}


async def test_a_crash_repeats_a_publish_and_never_drops_or_doubles_one(vignoble, bus):
    session = a_session()
    with open_store(vignoble).change() as change:
        change.save(session)
        change.tell(session, Card(title="hello"))
    for _crash in range(2):
        await Publisher(open_store(vignoble), bus).rebuild_view()
    assert [h.event.card.title async for h in bus.events(None, follow=False)] == ["hello"]
    assert (await View.load(bus, *PUBLIC)).live(Session) == {session.id: session}


async def test_the_view_is_rebuilt_from_the_files(vignoble, bus):
    store = open_store(vignoble)
    with store.change() as change:
        change.save(a_session("live"))
        change.save(a_session("over", state=State.DONE))
    await file_all(store)
    await bus.view.put("live.sessions.over", a_session("over"))
    await Publisher(open_store(vignoble), bus).rebuild_view()
    assert sorted(await bus.view.keys(">")) == ["ended.sessions.over", "live.sessions.live"]


async def test_filing_twice_audits_once(vignoble):
    store = open_store(vignoble)
    with store.change() as change:
        change.audit("lead", "slack", "kill", "s")
    again = open_store(vignoble)
    await file_all(store)
    await file_all(again)
    assert len((vignoble.state / "audit.jsonl").read_text().splitlines()) == 1


async def test_a_damaged_record_is_left_out_and_a_newer_one_is_refused(vignoble):
    store = open_store(vignoble)
    with store.change() as change:
        change.save(a_session("whole"))
    await file_all(store)
    other = vignoble.state / "sessions/other.json"
    other.write_text("{")
    store = open_store(vignoble)
    assert (list(store.live(Session)), store.disk.damaged) == (["whole"], {other})
    other.write_text(json.dumps({"format": 99}))
    with pytest.raises(ConfigError, match="newer Pinard"):
        open_store(vignoble)


def test_naming_a_damaged_record_says_that_it_is_damaged(vignoble):
    for table in ("sessions", "asks"):
        (vignoble.state / table / "ended").mkdir(parents=True)
        (vignoble.state / table / "ended/3f9c2a.json").write_text("{")
    store = open_store(vignoble)
    with pytest.raises(PinardError, match="The record of 3f9c2a is damaged"):
        store.session_named("3f9")
    with pytest.raises(PinardError, match="The record of 3f9c2a is damaged"):
        store.named(Ask, "ask", "3f9")
