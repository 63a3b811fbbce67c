"""A session on a host does all that one on the server does."""

import contextlib
from pathlib import Path

import pytest

from pinard_core.bus import panes
from pinard_core.bus.panes import Printed
from pinard_core.features.undo.model import Undo
from pinard_core.model.commands import Kill, Restore
from pinard_core.model.errors import Refused
from pinard_core.model.events import FileShared, Rewound, TurnEnded
from tests.support.site import eventually, is_alive

pytestmark = pytest.mark.long


async def test_a_host_joins_by_the_command_line_and_carries_a_task_to_its_merge(site, estate, gitlab):
    await estate.up(vigne={"runs_on": "GPU"})
    with pytest.raises(Refused, match="No host has the agent puppet and the labels"):
        await site.spawn("anything")
    code = (await site.pinard("host", "invite", "One")).out
    one = await estate.machine("one")
    await one.pinard("host", "join", code, "--slots", "2", "--label", "gpu, linux", "--agent", "puppet")
    await one.start()

    picture = await site.bus.put_file("notes.txt", "text/plain", b"x" * 600_000)
    id = await site.spawn("!commit a.txt hello", attachments=(picture,))
    session = await site.session(id, lambda s: s.work.head, state="idle")
    assert (session.host, Path(session.workspace)) == ("one", one.workspaces / id)
    assert [file.stat().st_size for file in one.root.rglob("notes.txt")] == [600_000]
    [listed] = (await site.pinard("hosts", "--json")).json["hosts"]
    assert (listed["status"], listed["labels"], listed["sessions"]) == ("ready", ["gpu", "linux"], [id])
    assert "pinard host attach" in (await site.pinard("attach", id, status=1)).err

    await site.does(id, "yes | head -c 700000 > $TMPDIR/big.log; pinard report share $TMPDIR/big.log")
    assert await site.bus.get_file((await site.event(id, FileShared)).file) == b"y\n" * 350_000

    await site.send(id, "!run echo asked")
    await site.decide(await site.ask("permission"), "allow")
    await site.event(id, TurnEnded, lambda event: "asked" in event.summary)
    await site.send(id, f"!wait {site.folder / 'never'}")
    await site.session(id, state="working")
    await site.prompted("never")
    assert "how far" in await site.btw(id, "how far")
    await site.interrupt(id)
    await site.session(id, last_turn="interrupted")
    async with contextlib.aclosing(panes.watch(site.bus, site.view, session)) as pane:
        assert "committed a.txt" in (await anext(x async for x in pane if isinstance(x, Printed))).text

    await site.send(id, "!commit b.txt regret")
    await site.session(id, lambda s: s.work.head != session.work.head, state="idle")
    assert "b.txt" in (await site.pinard("diff", id)).out
    await site.command(Undo, session=id)
    assert (await site.event(id, Rewound)).done
    assert estate.api.head(session.branch) == session.work.head

    await site.send(id, "!do echo draft > c.txt")
    pid = (await site.session(id, lambda s: s.work.uncommitted, state="idle")).worker_pid
    await site.command(Kill, session=id)
    assert (await site.session(id, state="terminated")).saved_ref
    assert not is_alive(pid)
    assert not Path(session.workspace).exists()
    await site.command(Restore, session=id)
    await eventually(Path(session.workspace, "c.txt").exists)

    await estate.merge(id)
    assert estate.api.read("main", "a.txt") == "hello"
    files = [file for file in one.home.rglob("*") if file.is_file()]
    assert not [file for file in files if gitlab.token.encode() in file.read_bytes()]


async def test_agents_named_to_run_replace_those_named_to_join(site, estate):
    await estate.up(
        agents=site.config["agents"] | {"second": site.config["agents"]["puppet"]}, vigne={"runs_on": "far"}
    )
    one = await estate.host("one", labels=["far"], start=False)
    await one.start("--agent", "absent, second")
    assert one.machine.capacity.agents == ("second",)
    assert "absent" in one.log.read_text()
    with pytest.raises(Refused, match="No host has the agent puppet"):
        await site.spawn("hello")
    await site.session(await site.spawn("hello", agent="second"), host="one", state="idle")
    assert one.membership.capacity.agents == ("puppet",)
