"""Which machine has a session when a host is replaced, and which sessions no host gets."""

import pytest

from tests.support.site import eventually, is_alive

pytestmark = pytest.mark.long


async def test_a_replaced_hosts_workers_are_fenced_and_its_sessions_go_on_from_their_push(site, estate):
    await estate.up(host_seconds=3, vigne={"runs_on": "far"})
    old = await estate.host("one", labels=["far"])
    id = await site.spawn("!commit a.txt hello")
    first = await site.session(id, lambda s: s.work.head, state="idle")
    await old.crash()

    new = await estate.host("one", labels=["far"], machine="spare")
    assert "> !commit a.txt hello" in await site.prompted("moved here")
    for name in "bcd":
        await site.send(id, f"!commit {name}.txt text")
    await eventually(lambda: "d.txt" in estate.api.repository.git("ls-tree", first.branch))
    assert site.git("ls-files", "*.txt", cwd=new.root / "workspaces" / id).split() == [
        f"{name}.txt" for name in "abcd"
    ]
    assert is_alive(first.worker_pid)
    assert site.git("rev-parse", "HEAD", cwd=old.root / "workspaces" / id) == first.work.head
    assert "on the host one" in (await site.pinard("logs", id, status=1)).err

    await new.crash()
    await eventually(lambda: not new.machine.connected)
    assert "remove one --force" in (await site.pinard("kill", id, status=1)).err


async def test_a_clone_on_the_local_forge_stays_on_the_server(site, estate):
    await estate.up(max_workers=1, vigne={"repo": None, "workspace": "clone"})
    await estate.host("one", slots=16)
    assert (await site.session(await site.spawn("hello"), state="idle")).host == ""
