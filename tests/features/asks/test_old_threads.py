from datetime import timedelta
from types import SimpleNamespace

from pinard_bot.outbound.chat_state import ChatState, Heard, Mark, Shown, Thread, prune
from pinard_bot.outbound.relay.roots import Roots
from pinard_bot.outbound.tasks import Tasks
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, State
from tests.support.records import a_session


async def test_only_the_notes_of_long_ended_sessions_go():
    notes, now = ChatState(None, "slack"), utc_now()
    ends = {"old": now - timedelta(days=91), "recent": now - timedelta(days=89), "live": None}
    places = {name: Origin(surface="slack", channel="C1", thread=name) for name in ends}
    for name, place in places.items():
        await notes.save(Thread(id=name, place=place, ended_at=ends[name]))
        await notes.save(Heard(id=Heard.id_at("C1", name), cursor=name))
        await notes.save(Shown(id=name, kind="root", session=name, about="", place=place, since=0))
    await notes.save(Heard(id=Heard.id_at("C1", ""), cursor="channel"))

    await prune(notes, now)
    assert list(notes.of(Thread)) == list(notes.of(Shown)) == ["recent", "live"]
    assert [heard.cursor for heard in notes.of(Heard).values()] == ["recent", "live", "channel"]
    assert [notes.session_at(place) for place in places.values()] == [None, "recent", "live"]


async def test_a_restart_gives_a_forgotten_session_no_new_thread():
    ended = {
        id: a_session(id, state=State.DONE, since=utc_now() - timedelta(days=days))
        for id, days in (("old", 91), ("recent", 1))
    }

    async def get(_, id):
        return ended[id]

    async def ended_records(*_):
        return list(ended.values())

    notes, tasks = ChatState(None, "slack"), Tasks()
    await tasks.close()
    await notes.save(Mark(revision=1))
    view = SimpleNamespace(revision=9, live=lambda _: {}, get=get, ended_records=ended_records)
    home = Origin(surface="slack", channel="C1")
    context = SimpleNamespace(notes=notes, tasks=tasks, view=view, place_of_root=lambda _: home)
    context.poster = SimpleNamespace(redact=str)
    await Roots(context).start()
    assert list(notes.of(Thread)) == ["recent"]
