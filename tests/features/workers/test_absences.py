"""What people ask for while the daemon is not there to hear it."""

import os
import signal

import pytest

from pinard_core.model.commands import Wake
from pinard_core.model.events import Answer
from tests.standins import puppet


@pytest.mark.long
async def test_a_message_rouses_a_stuck_session_although_the_daemon_missed_it(site):
    flag = site.folder / "signed-in"
    argv = " ".join(puppet.command(log=site.log))
    script = f"[ -e {flag} ] || export PUPPET_AUTH_REQUIRED=1; exec {argv}"
    await site.up(agents={"puppet": {"command": ["sh", "-c", script]}})
    id = await site.spawn("the task")
    await site.session(id, state="stuck", runtime="stopped")

    flag.touch()
    os.kill(site.pid("daemon"), signal.SIGSTOP)
    await site.send(id, "signed in now")
    await site.crash("daemon")
    await site.event(id, Answer, lambda answer: "signed in now" in answer.text)
    assert (await site.session(id)).launch == 2


@pytest.mark.long
async def test_a_side_question_does_not_restart_a_failing_agent_for_ever(site):
    await site.up(agents={"puppet": {"command": puppet.command(log=site.log, auth_required=True)}})
    id = await site.spawn("the task")
    await site.session(id, state="stuck", runtime="stopped")
    await site.command(Wake, session=id)
    assert not (await site.session(id, state="stuck", runtime="stopped", launch=2)).wanted_awake
