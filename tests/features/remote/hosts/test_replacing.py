"""Which machine has a session when a host is replaced, and which sessions no host gets."""

import pytest

from pinard_core.config.vignoble import Vignoble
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
    assert site.git("ls-files", "*.txt", cwd=new.workspaces / id).split() == [
        f"{name}.txt" for name in "abcd"
    ]
    assert is_alive(first.worker_pid)
    assert site.git("rev-parse", "HEAD", cwd=old.workspaces / id) == first.work.head
    await site.session(id, workspace=str(new.workspaces / id))
    assert "on the host one" in (await site.pinard("logs", id, status=1)).err

    await new.crash()
    await eventually(lambda: not new.machine.connected)
    assert "remove one --force" in (await site.pinard("kill", id, status=1)).err


async def test_a_kill_says_where_the_work_on_a_removed_host_was_left(site, estate):
    await estate.up(vigne={"runs_on": "far"})
    one = await estate.host("one", labels=["far"])
    id = await site.spawn("!do echo draft > a.txt")
    await site.session(id, lambda s: s.work.uncommitted, state="idle")
    await site.pinard("hosts", "remove", "one", "--force")
    said = (await site.pinard("kill", id)).out
    assert f"left at {Vignoble(one.root).workspaces(one.root) / id}" in said
    assert "no work" not in said


async def test_a_clone_on_the_local_forge_stays_on_the_server(site, estate):
    await estate.up(max_workers=1, vigne={"repo": None, "workspace": "clone"})
    await estate.host("one", slots=16)
    assert (await site.session(await site.spawn("hello"), state="idle")).host == ""


async def test_the_card_of_a_host_that_is_cut_off_is_replaced_when_it_is_removed(site, estate):
    await estate.up(host_seconds=3, vigne={"runs_on": "far"})
    one = await estate.host("one", labels=["far"])
    id = await site.spawn("hello")
    await site.session(id, state="idle")
    await one.crash()
    await eventually(lambda: not one.machine.connected)
    await site.session(id, state="detecting")
    first = await site.ask("host_lost", lambda _: not one.machine.connected)
    assert "when the host is back" in first.parts[0].text

    assert "1 session to move or kill" in (await site.pinard("hosts", "remove", "one", "--force")).out
    await site.closed(first)
    second = await site.ask("host_lost", lambda ask: "was removed" in ask.title)
    assert site.asks("host_lost") == [second]
    assert "when the host is back" not in second.parts[0].text
    why = (await site.pinard("why", id)).out
    assert second.id in why
    assert "by itself" not in why
    await site.decide(second, "kill")
    await site.session(id, state="terminated")


async def test_a_host_joins_again_after_a_restore_without_secrets(site, estate, tmp_path):
    await estate.up(vigne={"runs_on": "far"})
    one = await estate.host("one", labels=["far"])
    id = await site.spawn("!commit a.txt hello\n!do echo draft > b.txt")
    before = await site.session(id, lambda s: s.work.head, state="idle")
    await site.pinard("backup", tmp_path / "backup")
    await one.crash()
    await site.stop()
    site.root.rename(tmp_path / "lost")
    site.root.mkdir()
    await site.pinard("backup", "--restore", tmp_path / "backup")
    await estate.up()

    code = (await site.pinard("host", "invite", "one")).out
    await one.pinard("host", "join", code, "--label", "far", "--agent", "puppet")
    await one.start()
    assert "> !commit a.txt hello" in await site.prompted("moved here")
    await site.send(id, "!commit c.txt again")
    await eventually(lambda: "c.txt" in estate.api.repository.git("ls-tree", before.branch))
    assert estate.api.read(before.branch, "a.txt") == "hello"
    assert not is_alive(before.worker_pid)
    assert site.git("show", f"refs/pinard/left/{id}/0:b.txt", cwd=one.clone) == "draft"
