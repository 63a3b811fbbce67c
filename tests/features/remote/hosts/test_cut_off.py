"""A host that loses its link: it catches up, or its sessions are moved and the old workers fenced."""

import pytest

from pinard_core.features.remote.model import DrainHost, RemoveHost
from pinard_core.model.commands import Kill
from pinard_core.model.errors import Refused
from tests.support.site import eventually, is_alive, until_exists

pytestmark = pytest.mark.long


async def held_turn(site, id, name):
    """Returns the file that lets the turn go on, and commit `name`."""
    go = site.folder / f"go-{name}"
    await site.send(id, f"!do {until_exists(go)}\n!commit {name} late")
    await site.prompted(go.name)
    return go


async def committed(site, host, id, name):
    workspace = host.workspaces / id
    await eventually(lambda: name in site.git("ls-tree", "HEAD", cwd=workspace), f"{name} is committed")


async def test_a_host_catches_up_and_a_moved_session_leaves_its_worker_fenced(site, estate):
    await estate.up(host_seconds=3, vigne={"runs_on": "far"})
    one = await estate.host("one", labels=["far"])
    id = await site.spawn("!commit a.txt hello")
    first = await site.session(id, lambda s: s.work.head, state="idle")
    two = await estate.host("two", labels=["far"])

    go = await held_turn(site, id, "b.txt")
    one.cut()
    await site.session(id, state="detecting", detail="Its host, one, is cut off.")
    ask = await site.ask("host_lost")
    await site.send(id, "sent meanwhile")
    go.touch()
    await committed(site, one, id, "b.txt")
    one.link.drop()
    one.mend()
    await site.prompted("sent meanwhile")
    second = await site.session(id, lambda s: s.work.head != first.work.head, state="idle")
    assert (second.worker_pid, second.host) == (first.worker_pid, "one")
    assert "its host is back" in (await site.closed(ask)).outcome
    assert estate.api.read(first.branch, "b.txt") == "late"

    # With its host process gone too, nothing there stops the old worker, which still reaches the forge.
    go = await held_turn(site, id, "c.txt")
    one.cut()
    await one.crash()
    await eventually(lambda: not one.machine.connected)
    await site.decide(await site.ask("host_lost", lambda a: not one.machine.connected), "move")
    briefed = await site.prompted("moved here")
    assert "> !commit a.txt hello" in briefed
    assert "> !commit c.txt late" in briefed
    await site.session(id, host="two", state="idle")
    assert site.git("rev-parse", "HEAD", cwd=two.workspaces / id) == second.work.head
    go.touch()
    await committed(site, one, id, "c.txt")
    one.mend()
    await site.send(id, "!commit d.txt new")
    third = await site.session(id, lambda s: s.work.head != second.work.head, state="idle")
    assert is_alive(first.worker_pid)

    await one.start()
    kept = f"refs/pinard/left/{id}/0"
    await eventually(lambda: site.git("for-each-ref", kept, cwd=one.clone), "its work is kept")
    assert site.git("show", f"{kept}:c.txt", cwd=one.clone) == "late"
    assert not is_alive(first.worker_pid)
    assert estate.api.head(first.branch) == third.work.head
    assert "c.txt" not in estate.api.repository.git("ls-tree", first.branch)

    # And back to where it once was, because its host is removed.
    with pytest.raises(Refused, match="two has 1 session"):
        await site.command(RemoveHost, host="two")
    await site.command(RemoveHost, host="two", force=True)
    assert await two.process.wait() == 1
    assert "This host was removed" in two.log.read_text()
    assert not is_alive(third.worker_pid)
    await site.decide(await site.ask("host_lost", lambda a: "was removed" in a.title), "move")
    await site.session(id, host="one", state="idle")
    assert site.git("rev-parse", "HEAD", cwd=one.workspaces / id) == third.work.head


async def test_workers_outlive_the_host_process_and_the_daemon_and_are_watched(site, estate):
    await estate.up(max_workers=1)
    one = await estate.host("one", slots=2)
    far = await site.spawn("!commit a.txt one")
    near = await site.spawn("!commit a.txt two")
    assert (await site.session(near, state="idle")).host == ""
    before = await site.session(far, host="one", state="idle")
    assert "a.txt" in str((await site.ask("collision")).parts)

    await one.crash()
    await site.send(far, "with no host process")
    await site.prompted("with no host process")
    await site.crash("daemon", "bus")
    await one.start()
    await eventually(lambda: site.bus.connection.connected)
    await site.send(far, "after the crashes")
    await site.prompted("after the crashes")
    assert (await site.session(far, state="idle")).launch == before.launch

    next(p for p in one.processes() if p.pid == before.worker_pid).kill()
    await site.session(far, state="idle", launch=before.launch + 1)

    await site.command(DrainHost, host="one")
    late = await site.spawn("after the drain")
    assert (await site.session(late, state="idle")).host == ""
    one.cut()
    await site.command(Kill, session=far)
    await site.session(far, status="stopping")
    one.link.drop()
    one.mend()
    await site.session(far, state="terminated")
