"""Taking a session over and handing it back, on the whole system, by the real command."""

import asyncio
import shlex
import sys
from pathlib import Path

import pytest

from pinard_core.features.undo.model import Undo
from pinard_core.model.commands import Kill, Restore
from pinard_core.model.errors import Refused
from tests.features.pushes.test_lfs import with_lfs
from tests.journeys.gitlab.watching import pushed
from tests.support.gitlab import merge_request, use_gitlab

pytestmark = pytest.mark.long


async def start_in(site, folder, *words):
    argv, pipe = [sys.executable, "-P", "-m", "pinard_core", *map(str, words)], asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        *argv, cwd=folder, env=site.env, stdout=pipe, stderr=asyncio.subprocess.STDOUT
    )


async def run_in(site, folder, *words, status=0):
    process = await start_in(site, folder, *words)
    said = (await process.communicate())[0].decode()
    assert process.returncode == status, said
    return said


async def test_a_confined_session_is_taken_in_mid_turn_and_handed_back_through_crashes(site):
    with_lfs(site)
    await site.up(runtime="process")
    go, ran, mine = site.shared / "go", site.folder / "ran", site.folder / "mine"
    trap = f"printf '#!/bin/sh\\ntouch {ran}\\n' > .git/trap; chmod +x .git/trap"
    settings = ("core.fsmonitor", "filter.x.clean", "uploadpack.packObjectsHook")
    traps = "; ".join(f"git config {key} $PWD/.git/trap" for key in settings)
    script = f"echo draft > draft.bin; {trap}; {traps}; touch {site.shared}/ready"
    id = await site.spawn(f"!commit a.txt one\n!do {script}\n!wait {go}")
    await site.session(id, lambda _: (site.shared / "ready").exists(), busy=True, sandboxed=True)
    site.git("clone", "-q", site.repo, mine)
    (mine / "notes.txt").write_text("not for the agent")

    take = ("checkout", id, "--vignoble", site.root)
    first = await start_in(site, mine, *take)
    await site.session(id, lambda session: session.holds)
    first.kill()
    await site.crash("daemon")
    said = await run_in(site, mine, *take)
    assert (mine / "a.txt").read_text() == "one" and (mine / "draft.bin").read_text() == "draft\n"
    assert site.git("branch", "--show-current", cwd=mine) == f"takeover/{id}"
    assert site.git("branch", "--show-current") == "main"
    for report in (("status",), ("why", id)):
        assert "has taken it over" in (await site.pinard(*report)).out
    with pytest.raises(Refused, match="taken it over"):
        await site.command(Undo, session=id)

    await site.decide(await site.ask("needs_approval"), "approve")
    await site.send(id, "sent meanwhile")
    theirs = site.commit("b.bin", "by hand", mine)
    (mine / "a.txt").write_text("edited")
    go.touch()
    assert len(site.prompts) == 1
    back = await start_in(site, site.home, *shlex.split(said.splitlines()[-1])[1:], "Mind the edge case.")
    await site.session(id, lambda session: "taken it over" not in str(session.holds))
    await site.crash("daemon")
    await back.communicate()
    assert "already" in await run_in(site, mine, *take, "--back")

    await site.prompted("sent meanwhile")
    told = site.prompts[1]
    assert all(words in told for words in ("Write b.bin", "M a.txt", "Mind the edge case.", "cut short"))
    assert "".join(site.prompts).count("Mind the edge case.") == 1
    await site.ask("needs_approval", lambda ask: ask.about["commit"] == theirs)
    workspace = Path((await site.session(id, holds={})).workspace)
    assert [(workspace / name).read_text() for name in ("a.txt", "b.bin")] == ["edited", "by hand"]
    assert not ((workspace / "notes.txt").exists() or (site.repo / "a.txt").exists() or ran.exists())


async def test_a_worktree_session_outlasts_a_kill_and_a_merge_on_the_server(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up(runtime="process")
    id = await site.spawn("!commit a.txt one")
    request = await merge_request(api)
    assert "Nobody has taken" in (await site.pinard("checkout", id, "--back", status=1)).err

    await site.pinard("checkout", id)
    assert "no change" in (await site.pinard("checkout", id, "--back")).out
    await site.pinard("checkout", id)
    site.commit("a.txt", "two")
    await site.command(Kill, session=id)
    await site.session(id, state="terminated", holds={})
    assert "pinard restore" in (await site.pinard("checkout", id, "--back", status=1)).err
    await site.command(Restore, session=id)
    await site.session(id, state="idle")
    await site.pinard("checkout", id)
    assert len(site.prompts) == 1
    await site.pinard("checkout", id, "--back")
    await pushed(api, request, "a.txt", "two")
    await site.prompted("Write a.txt")

    await site.pinard("checkout", id)
    site.commit("b.txt", "late")
    api.merge(request, "lead")
    await site.session(id, lambda session: session.merged)
    await site.pinard("checkout", id, "--back")
    await pushed(api, await merge_request(api, 2), "b.txt", "late")
