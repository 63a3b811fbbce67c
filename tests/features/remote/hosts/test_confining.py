"""A host confines its sessions, or is their boundary."""

import json
from pathlib import Path

import pytest

from pinard_core.model.events import Answer
from tests.support.site import eventually

pytestmark = pytest.mark.long


async def start(site, estate, sandbox, **variables):
    site.use_defaults()
    await estate.up(sandbox=sandbox, vigne={"runs_on": "far"})
    host = await estate.host("one", labels=("far",), start=False)
    host.env |= variables
    (host.root / ".env").write_text("WORD=the-tests-own-secret\n")
    await host.start()
    id = await site.spawn(f"!run cat {host.root}/.env 2>&1")
    said = (await site.event(id, Answer)).text
    return host, await site.session(id), said


async def test_a_host_confines_by_default_and_the_work_is_merged(site, estate):
    host, session, said = await start(site, estate, "auto")
    assert "No such file" in said
    assert not Path(session.workspace).is_relative_to(host.root)
    await site.send(session.id, "!commit a.txt hello")
    await estate.merge(session.id)


async def test_a_host_gives_its_next_session_a_prepared_workspace(site, estate):
    host, first, _ = await start(site, estate, "auto")
    records = (host.root / ".state/prepared").glob
    [record] = await eventually(
        lambda: [r for r in records("*/*.json") if json.loads(r.read_text())["commit"]]
    )
    id = await site.spawn("!commit a.txt hello")
    await estate.merge(id)
    used = Path((await site.session(id, state="done")).workspace)
    assert used == Path(first.workspace).with_name(record.parent.name) and not used.exists()


async def test_with_outer_a_host_is_the_boundary_and_nobody_is_asked(site, estate):
    _, session, said = await start(site, estate, "outer")
    assert (session.sandboxed, said) == (False, "WORD=the-tests-own-secret")


async def test_a_host_with_a_token_of_the_servers_is_no_boundary(site, estate):
    _, session, said = await start(site, estate, "outer", SLACK_BOT_TOKEN="dummy")
    assert session.sandboxed
    assert "No such file" in said


async def test_outer_confines_on_the_server_itself(site):
    site.use_defaults()
    await site.up(sandbox="outer")
    assert (await site.session(await site.spawn("!say hello"))).sandboxed
