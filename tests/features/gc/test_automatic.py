"""The gc that nobody asks for. tests/app/test_service.py sees it start by itself."""

import os
from datetime import timedelta

import pytest

from pinard_core.config.fleet import Retention
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.gc.model import unattended
from pinard_core.host.expiry import remove_old_logs
from pinard_core.host.gc import Cleanup
from pinard_core.model.commands import Kill
from pinard_core.model.events import TurnEnded
from tests.support.records import a_session
from tests.support.site import eventually


def test_history_stays_as_long_as_the_bus_keeps_it_unless_an_age_was_set():
    assert unattended(Retention()).streams == "forever"
    assert unattended(Retention(streams="60d")).streams == "60d"


@pytest.mark.parametrize("host", ["", "builder"])
async def test_a_session_stays_until_its_drafts_and_its_files_on_a_host_expire(tmp_path, host):
    session = a_session(host=host, workspace=str(tmp_path / "gone"), saved_ref="refs/pinard/expiring/x")
    here, day = Cleanup(Vignoble(tmp_path), {}, dry_run=False), timedelta(days=1)
    assert session.id in await here.holding([session], session.since - day, discard_work=False)
    assert not await here.holding([session], session.since + day, discard_work=False)


@pytest.mark.long
async def test_an_only_copy_expires_only_at_an_age_that_was_set(site):
    site.commit(".gitignore", "data.csv\n")
    await site.up()
    id = await site.spawn("!do echo 1,2 > data.csv")
    await site.event(id, TurnEnded)
    await site.command(Kill, session=id)
    await site.session(id, state="terminated")
    record = site.root / f".state/sessions/ended/{id}.json"
    await eventually(lambda: record.exists() and not any(site.root.glob(".state/pending/*.json")))
    since = (await site.session(id)).since
    record.write_text((await site.session(id)).but(since=since.replace(since.year - 4)).model_dump_json())
    os.utime(record, (0, 0))
    [saved] = site.root.glob(f".state/workers/{id}/saved/ignored.tar")

    assert (await site.pinard("gc", "--dry-run", "--json")).json["ignored_files"] == [str(saved)]
    await site.pinard("gc", "--automatic")
    assert saved.exists() and record.exists()
    site.configure(retention={"ignored_files": "30d"})
    assert "1 ignored-file archive" in (await site.pinard("gc", "--automatic")).out
    assert not saved.exists()


def test_a_host_removes_only_the_old_logs_of_sessions_that_have_left(tmp_path):
    old = (
        "workers/left/worker.log",
        "workers/left/journal.json",
        "workers/here/worker.log",
        "lodgers/here.json",
    )
    for name in (*old, "workers/recent/worker.log"):
        (file := tmp_path / ".state" / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file, (0, 0) if name in old else None)
    before = set(tmp_path.rglob("*"))
    remove_old_logs(Vignoble(tmp_path), "forever")
    assert set(tmp_path.rglob("*")) == before
    remove_old_logs(Vignoble(tmp_path), "30d")
    assert before - set(tmp_path.rglob("*")) == {tmp_path / ".state" / old[0]}
