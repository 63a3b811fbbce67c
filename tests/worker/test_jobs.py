"""Background jobs that outlive their turn."""

from datetime import timedelta

import pytest

from pinard_core.features.workers.model import plan
from pinard_core.model.events import AgentNotice
from pinard_core.model.sessions import Runtime, State
from pinard_core.worker.tool_processes import Kin, job_pids, tool_pids
from tests.support.records import NOW, a_session


def test_an_agents_helpers_are_no_jobs():
    kin = {
        1: Kin(0, 1, "pipe:1"),
        # A language server with a child, and an MCP server in a group of its own.
        2: Kin(1, 1, "pipe:2"),
        3: Kin(2, 1),
        4: Kin(1, 4, "pipe:4"),
        5: Kin(4, 4),
        # A shell command with a child, and what another left behind.
        6: Kin(1, 6, "pipe:6", is_shell_command=True),
        7: Kin(6, 6),
        8: Kin(0, 99),
    }
    assert job_pids(kin, tool_pids(kin, 1, {1})) == {6, 8}


def test_a_session_with_jobs_parks_late_and_gives_up_its_slot_last():
    idle = a_session("idle", state=State.IDLE, reason="turn_ended", runtime=Runtime.RUNNING)
    jobs, times = idle.but(id="jobs", jobs=("make",)), (timedelta(minutes=1), NOW, timedelta(hours=1))
    assert plan([jobs], 1, *times).look_again == NOW + timedelta(hours=1)
    assert plan([jobs, a_session()], 1, *times).look_again == NOW + timedelta(minutes=10)
    assert plan([jobs, idle, a_session()], 2, *times).park == [idle]


@pytest.mark.long
@pytest.mark.parametrize("confined", [True, False])
async def test_parking_waits_for_a_job_and_then_tells_the_thread_and_the_agent(site, confined):
    if confined:
        site.use_defaults()
    await site.up(park_seconds=0.2)
    id = await site.spawn("!do sleep 600 >/dev/null 2>&1 &")
    assert (await site.session(id, lambda s: s.jobs, status="idle")).jobs == ("sleep 600",)
    await site.pinard("config", "set", "background_seconds", "0")
    await site.event(id, AgentNotice, lambda notice: "sleep 600" in notice.text)
    await site.session(id, status="parked")
    await site.send(id, "Go on")
    await site.session(id, lambda s: not s.jobs, status="parked")
    if not confined:
        assert "background jobs" in await site.prompted("Go on")
