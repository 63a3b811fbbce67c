import asyncio
import itertools
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from pinard_core.app.backup.restoring import restore
from pinard_core.bus.credentials import DAEMON, connect
from pinard_core.features.conductors.daemon import roster
from pinard_core.model.errors import Refused
from pinard_core.model.events import TurnEnded
from pinard_core.system.files import write_through
from tests.standins import puppet
from tests.support.site import Site, eventually

pytestmark = pytest.mark.long


@pytest.fixture
async def other(tmp_path):
    """Another machine, whose repository is empty."""
    (tmp_path / "other").mkdir()
    site = Site(tmp_path / "other")
    shutil.rmtree(site.repo)
    yield site
    await site.close()


async def test_a_backup_under_traffic_goes_on_elsewhere(site, other, tmp_path):
    (site.root / ".env").write_text("SOME_TOKEN=dummy-secret-value\n")
    await site.up()
    gate, file = tmp_path / "gate", tmp_path / "one.tar.gz"
    ready = await site.spawn("!commit a.txt ready")
    ask = await site.ask("needs_approval")
    busy = await site.spawn("!commit b.txt done\n!do echo draft > c.txt")
    await site.send(busy, f"!wait {gate}")
    await site.prompted("!wait")
    await site.send(busy, "!say waiting in the inbox")
    talkers, sent = [await site.spawn("!say hello") for _ in range(2)], []

    async def talk():
        for number in itertools.count():
            if await site.bus.queued((await site.session(id := talkers[number % 2])).address) < 5:
                await site.send(id, f"!say n{len(sent)}.")
                sent.append(id)
            await asyncio.sleep(0.005)

    traffic = asyncio.create_task(talk())
    await eventually(lambda: len(sent) > 10)
    before = len(sent)
    await site.pinard("backup", file)
    traffic.cancel()
    assert len(sent) > before
    assert file.stat().st_mode & 0o777 == 0o600
    with tarfile.open(file) as tar:
        assert not any(b"dummy-secret" in tar.extractfile(member).read() for member in tar)
        assert "root/.state/bus/settings.json" not in tar.getnames()

    assert "running" in (await site.pinard("backup", "--restore", file, status=1)).err
    await site.pinard("down")
    with pytest.raises(Refused, match="not empty"):
        await restore(file, site.vignoble, keep_config=False)
    with pytest.raises(Refused, match="still has the workspace"):
        await restore(file, other.vignoble, keep_config=False)
    other.repo.mkdir()
    other.git("init", "-q", "-b", "main")
    other.configure()
    with pytest.raises(Refused, match="differs"):
        await restore(file, other.vignoble, keep_config=False)
    await other.pinard("backup", "--restore", file, "--keep-config")
    assert (other.repo / "README.md").exists()
    await other.up()

    # Each message that the backup has was answered once, in order, on one side of it or the other.
    for id in talkers:
        await other.send(id, "!say last")
        await other.event(id, TurnEnded, lambda turn: turn.summary == "last")
        inbox = other.bus.subjects.inbox((await other.session(id)).address)
        async with connect(other.vignoble, DAEMON) as bus:
            kept = [m async for m in bus.connection.read(inbox.stream, inbox.subject, follow=False)]
        numbers = [n for n, to in enumerate(sent) if to == id][: len(kept) - 2]
        assert len(numbers) >= sent[:before].count(id)
        answers = [turn.summary for turn in await other.events(id, TurnEnded)]
        assert answers == ["hello", *(f"n{n}." for n in numbers), "last"]

    gate.touch()
    await other.event(busy, TurnEnded, lambda turn: turn.summary == "waiting in the inbox")
    workspace = other.vignoble.workspaces(other.repo) / busy
    assert (workspace / "c.txt").read_text() == "draft\n"
    assert other.git("show", "HEAD:b.txt", cwd=workspace) == "done"
    await other.decide(ask, "approve")
    await other.session(ready, state="done")
    assert other.git("show", "main:a.txt") == "ready"
    assert site.audit()[0] == other.audit()[0]
    await other.pinard("audit", "--verify")


@pytest.mark.parametrize("sandbox", [False, True])
async def test_a_stopped_vignoble_comes_back_in_its_own_place_with_its_secrets(site, tmp_path, sandbox):
    (site.root / ".env").write_text("SOME_TOKEN=dummy-secret-value\n")
    agents = {"puppet": {"command": puppet.command()}}
    await site.up(sandbox=sandbox, agents=agents)
    site.commit(".gitignore", "*.csv\n")
    killed = await site.spawn("!do echo report > r.csv")
    await site.event(killed, TurnEnded)
    await site.pinard("kill", killed)
    id = await site.spawn(
        "!do git branch spike && echo draft > c.txt && git init -q in && echo nested > in/a"
    )
    await site.event(id, TurnEnded)
    await site.pinard("down")
    keys = (site.root / ".state/bus/settings.json").read_text()
    await site.pinard("backup", tmp_path / "two", "--with-secrets")
    # Only a clone's side branches are a session's own, so only then can the repository go too.
    for folder in (site.root, site.repo)[: 1 + sandbox]:
        shutil.rmtree(folder)
        folder.mkdir()
    shutil.rmtree(site.vignoble.workspaces(site.repo))
    site.git("init", "-q", "-b", "main")

    await site.pinard("backup", "--restore", tmp_path / "two")
    assert (site.root / ".env").stat().st_mode & 0o777 == 0o600
    assert (site.root / ".state/bus/settings.json").read_text() == keys
    await site.up()
    await site.send(id, "!do cat c.txt in/a; git branch --list spike")
    await site.event(id, TurnEnded, lambda turn: turn.summary.split() == ["draft", "nested", "spike"])
    await site.pinard("restore", killed)
    await site.send(killed, "!do cat r.csv")
    await site.event(killed, TurnEnded, lambda turn: turn.summary.split() == ["report"])


async def test_a_conductors_notes_come_back_outside_the_vignoble(site, other, tmp_path):
    await site.up(conductors={})
    conductor = await site.session("regisseur", lambda session: session.worker_pid)
    Path(conductor.workspace, "notes.md").write_text("Remember")
    await site.pinard("backup", tmp_path / "one")
    other.repo.mkdir()
    other.git("init", "-q", "-b", "main")
    other.configure(conductors={})
    await other.pinard("backup", "--restore", tmp_path / "one", "--keep-config")
    assert (roster.folder(other.vignoble, "regisseur") / "notes.md").read_text() == "Remember"


async def test_a_damaged_record_is_named_with_what_the_backup_lacks_for_it(site, other, tmp_path):
    site.configure()
    change = {"format": 1, "id": "1", "records": [["sessions", {"id": "x"}]], "outgoing": [], "audits": []}
    write_through(pending := site.root / ".state/pending/1.json", json.dumps(change).encode())
    assert f"{pending} is damaged" in (await site.pinard("backup", tmp_path / "one")).err

    write_through(site.root / (name := ".state/sessions/api--api-1.json"), b"{")
    said = (await site.pinard("backup", tmp_path / "two", status=1)).err
    assert f"{site.root / name} is damaged, and is saved as it is" in said
    assert "The uncommitted work of api--api-1: its record is damaged" in said
    assert "is left out" not in said

    said = (await other.pinard("backup", "--restore", tmp_path / "two")).err
    assert f"{other.root / name} was damaged" in said
    assert ".pinard-restore" not in said
    assert (other.root / name).read_bytes() == b"{"
