import asyncio
from pathlib import Path

import pytest

from pinard_core.model.commands import Kill, Restore
from pinard_core.model.errors import PinardError, UsageError
from pinard_core.model.events import Answer, TurnEnded
from pinard_core.model.sessions import Session
from tests.standins import puppet
from tests.support.site import is_alive


async def test_kill_then_restore_brings_back_all_the_work_and_a_kept_message(site):
    await site.up()
    id = await site.spawn("!commit done.txt committed\n!write README.md modified\n!write new.txt untracked")
    ask = await site.ask("needs_approval")
    session = await site.session(id, state="idle")
    workspace = Path(session.workspace)
    before = site.git("status", "--porcelain", cwd=workspace), site.git("rev-parse", "HEAD", cwd=workspace)

    assert "refs/pinard/" in (await site.pinard("kill", id)).out
    assert not workspace.exists()
    assert not is_alive(session.worker_pid)
    assert "ended" in (await site.closed(ask)).outcome
    assert "restore" in (await site.pinard("send", id, "kept for later")).out

    await site.pinard("restore", id)
    await site.event(id, Answer, lambda answer: "kept for later" in answer.text)
    after = site.git("status", "--porcelain", cwd=workspace), site.git("rev-parse", "HEAD", cwd=workspace)
    assert after == before
    assert [(workspace / name).read_text() for name in ("README.md", "new.txt")] == ["modified", "untracked"]
    await site.ask("needs_approval")


async def test_up_after_down_resumes_sessions_and_a_turn_that_was_cut_short(site):
    await site.up()
    id = await site.spawn(f"!wait {site.folder}/never")
    await site.prompted("!wait")
    session = await site.session(id, state="working", runtime="running")
    await site.pinard("down")
    assert not any(map(is_alive, [session.worker_pid, *puppet.pids(site.log)]))
    await site.up()
    assert (await site.session(id, state="idle", launch=2)).losses == 0
    assert len(site.prompts) == 2
    assert "!wait" not in site.prompts[1]


@pytest.mark.long
async def test_twenty_spawns_at_once_survive_a_daemon_killed_midway(site):
    await site.up(max_workers=20)
    spawns = [asyncio.create_task(site.spawn(f"task {n}.", id=f"spawn-{n}")) for n in range(20)]
    await site.view.until(lambda: len(site.view.live(Session)) >= 8, 60)
    await site.crash("daemon")
    for spawn in spawns:
        spawn.cancel()
    # As a platform would, send each again.
    ids = [await site.spawn(f"task {n}.", id=f"spawn-{n}") for n in range(20)]
    for id in ids:
        await site.session(id, state="idle", runtime="running")

    sessions = site.view.live(Session).values()
    assert sorted(session.id for session in sessions) == sorted(set(ids))
    assert site.git("worktree", "list", "--porcelain").count("branch refs/heads/pinard/") == 20
    assert sorted(map(str, site.vignoble.workspaces(site.repo).glob("api*"))) == sorted(
        s.workspace for s in sessions
    )
    assert sum(map(is_alive, puppet.pids(site.log))) == 20
    assert [sum(p.endswith(f"task {n}.") for p in site.prompts) for n in range(20)] == [1] * 20


@pytest.mark.timeout(400)
@pytest.mark.long
async def test_spawns_past_the_limit_wait_visibly_and_start_in_order(site):
    await site.up(max_workers=20, runtime="process")
    started, most = [], 0

    def watch(record):
        nonlocal most
        if isinstance(record, Session) and record.launch and record.id not in started:
            started.append(record.id)
        most = max(
            most, sum(s.runtime not in ("queued", "stopped") for s in site.view.live(Session).values())
        )

    site.view.listeners.append(watch)
    gate = site.folder / "gate"
    ids = [await site.spawn(f"!wait {gate}") for _ in range(50)]
    listed = (await site.pinard("status", "--json")).json["sessions"]
    assert [session["id"] for session in listed if session["status"] == "queued"] == ids[20:]
    gate.touch()
    for id in ids:
        await site.event(id, TurnEnded)
    assert (started, most) == (ids, 20)


async def test_an_agent_that_cannot_start_says_why_and_keeps_its_task(site):
    flag = site.folder / "signed-in"
    argv = " ".join(puppet.command(log=site.log))
    agents = {
        "puppet": {"command": ["sh", "-c", f"[ -e {flag} ] || export PUPPET_AUTH_REQUIRED=1; exec {argv}"]},
        "absent": {"command": ["no-such-agent-anywhere"]},
    }
    await site.up(agents=agents)
    with pytest.raises(PinardError, match="no-such-agent-anywhere"):
        await site.spawn("a task", agent="absent")
    with pytest.raises(UsageError, match="Did you mean 'api'"):
        await site.spawn("a task", vigne="apo")

    id = await site.spawn("the task")
    assert "sign" in (await site.session(id, state="stuck", runtime="stopped")).detail
    flag.touch()
    await site.command(Restore, session=id)
    await site.event(id, Answer, lambda answer: "the task" in answer.text)


async def test_a_repeated_command_gets_the_first_answer_even_after_a_restart(site):
    await site.up()
    first = await site.spawn("once", id="event-1")
    await site.command(Kill, session=first)
    await site.session(first, state="terminated")
    await site.crash("daemon")
    assert await site.spawn("once", id="event-1") == first
    assert not site.view.live(Session)
