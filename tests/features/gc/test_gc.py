from datetime import timedelta

import pytest
from pydantic import ValidationError

from pinard_core.bus.view import key
from pinard_core.config.fleet import Retention, kept_for
from pinard_core.features.gc.model import Collect, names_in, why_kept
from pinard_core.model.commands import Kill, Restore
from pinard_core.model.events import TurnEnded
from pinard_core.model.sessions import Session
from tests.support.records import NOW, a_session
from tests.support.site import eventually

ASKED = Collect(by="ada", dry_run=False, discard_work=False, streams_before=NOW, sessions_before=NOW)


@pytest.mark.parametrize(("typed", "days"), [("30d", 30), (" 2 Weeks", 14), ("Forever", 36_500)])
def test_an_age_as_people_type_it(typed, days):
    assert kept_for(Retention(logs=typed).logs) == timedelta(days=days)


@pytest.mark.parametrize("typed", [30, 0, False, "off", "never", "3 months", "6m", "-1d", ["30d"]])
def test_an_age_that_could_mean_two_things_is_refused(typed):
    with pytest.raises(ValidationError, match="forever"):
        Retention(sessions=typed)


def test_which_old_sessions_stay():
    plain, saved = a_session(), a_session(saved_ref="refs/pinard/saved/x")
    assert why_kept(plain, ASKED, set(), set()) == ""
    assert "saved" in why_kept(saved, ASKED, set(), set())
    assert why_kept(saved, ASKED.but(discard_work=True), set(), set()) == ""
    assert "refers" in why_kept(plain, ASKED, names_in([f'{{"after:{plain.id}":"Waits."}}']), set())
    assert "in use" in why_kept(a_session(target="cuvee/x"), ASKED, set(), {("api", "cuvee/x")})
    assert "conductor" in why_kept(a_session(post="maitre"), ASKED, set(), set())


async def test_gc_removes_what_is_old_and_keeps_work(site):
    await site.up(park_seconds=0.2)
    merged = await site.spawn("!commit a.txt one")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(merged, state="done")
    tasks = ("!do echo draft > b.txt", "!say hello", "!do echo one > c.txt")
    saved, unread, parked = [await site.spawn(task) for task in tasks]
    for id in (saved, unread):
        await site.event(id, TurnEnded)
        await site.command(Kill, session=id)
        await site.session(id, state="terminated")
    inbox = site.bus.subjects.inbox((await site.session(unread)).address)
    await site.bus.connection.store(inbox.subject, b'{"message": "!say read at last"}')
    await site.session(parked, reason="parked", runtime="stopped")
    await eventually(lambda: not any(site.root.glob(".state/pending/*.json")))
    (rotated := site.root / "logs/daemon.log.1").write_text("old")
    assert (await site.pinard("gc")).out == "Removed nothing.\n"

    site.configure(retention=dict.fromkeys(Retention.model_fields, "0s"))
    folder, refs = site.root / ".state/workers" / merged, site.git("for-each-ref")
    planned = (await site.pinard("gc", "--dry-run", "--json")).json
    assert folder.exists()
    assert rotated.exists()
    assert site.git("for-each-ref") == refs
    assert await site.events(merged, TurnEnded)

    away = site.repo.rename(site.folder / "away")
    assert "git cannot read" in (await site.pinard("gc", "--dry-run", "--json")).json["kept"][merged]
    away.rename(site.repo)

    done = (await site.pinard("gc", "--json")).json
    assert done == planned | {"dry_run": False}
    assert done["sessions"] == [merged]
    assert done["records"]["asks"] == 1
    assert done["checkpoints"] == [f"refs/pinard/checkpoints/{parked}/1"]
    assert done["kept"] == {
        saved: f"its work is saved at refs/pinard/saved/{saved}",
        unread: "it has 1 undelivered message",
    }
    assert not folder.exists()
    assert not rotated.exists()
    assert not await site.events(saved, TurnEnded)
    assert not await site.bus.view.get(key("sessions", merged, ended=True), Session)
    assert merged not in (await site.pinard("status", "--all")).out
    assert "gc" in [entry["action"] for entry in site.audit()]

    await site.command(Restore, session=unread)
    await site.prompted("read at last")
    forced = (await site.pinard("gc", "--discard-work", "--json")).json
    assert (forced["sessions"], forced["refs"][-1]) == ([saved], f"refs/pinard/saved/{saved}")
    assert saved not in site.git("for-each-ref")
    assert (site.vignoble.workspaces(site.repo) / parked / "c.txt").read_text() == "one\n"
