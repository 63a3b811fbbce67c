"""Whatever dies, a message that was accepted reaches the agent once."""

import os
import signal

from pinard_core.model.events import Answer, PermissionRequested, Receipt
from pinard_core.model.sessions import Session
from pinard_core.supervisor import pids
from tests.standins import puppet
from tests.support.site import eventually, is_alive


async def test_a_long_message_to_a_busy_agent_arrives_byte_for_byte_after_the_turn(site):
    await site.up()
    gate = site.folder / "gate"
    id = await site.spawn(f"!wait {gate}")
    await site.prompted("!wait")
    text = "".join(f"{n} \"déjà\" 'vu' $(touch {site.folder}/ran) `x` {'é' * 10}\n" for n in range(250))
    assert len(text.encode()) > 20_000
    await site.pinard("send", id[-6:], "-", stdin=text)
    assert len(site.prompts) == 1
    assert len({receipt.message for receipt in await site.events(id, Receipt)}) <= 1

    gate.touch()
    await site.event(id, Answer, lambda answer: "249" in answer.text)
    await site.session(id, state="idle")
    assert site.prompts[1:] == [text]
    assert [receipt.status for receipt in await site.events(id, Receipt)][-2:] == ["delivered", "done"]
    assert not (site.folder / "ran").exists()


async def test_a_message_to_an_agent_or_worker_that_was_just_killed_is_delivered_after_recovery(site):
    await site.up()
    id = await site.spawn("the task")
    for round, victim in enumerate([lambda s: puppet.pids(site.log)[-1], lambda s: s.worker_pid]):
        session = await site.session(id, state="idle", runtime="running", launch=round + 1)
        os.kill(victim(session), signal.SIGKILL)
        await site.send(id, f"touch {site.folder}/ran-{round}")
        await site.event(id, Answer, lambda answer, round=round: f"ran-{round}" in answer.text)
        assert sum(f"ran-{round}" in prompt for prompt in site.prompts) == 1
    assert len(puppet.entries(site.log, "session/load")) == 2
    assert not list(site.folder.glob("ran-*"))


async def test_messages_sent_just_as_turns_end_need_no_nudge(site):
    await site.up()
    id = await site.spawn("message 0")
    for number in range(1, 40):
        await site.send(id, f"message {number}")
        if number % 2:
            await site.event(id, Answer, lambda answer, n=number: answer.text == f"echo: message {n}")
    assert site.prompts[1:] == [f"message {number}" for number in range(1, 40)]


async def test_an_interrupt_is_confirmed_only_once_the_writes_have_stopped(site):
    await site.up(agents={"puppet": {"command": puppet.command(log=site.log, leave_running=True)}})
    growing, pid_file = site.folder / "growing", site.folder / "pid"
    id = await site.spawn(f"!do echo $$ > {pid_file}; while :; do echo x >> {growing}; done")
    await eventually(growing.exists)
    await site.pinard("interrupt", id)
    assert not is_alive(int(pid_file.read_text()))
    await site.send(id, "still there?")
    await site.event(id, Answer, lambda answer: "still there?" in answer.text)


async def test_an_answer_and_an_ask_made_while_the_bus_is_down_appear_when_it_is_back(site):
    await site.up(permissions="ask")
    gate = site.folder / "gate"
    answering = await site.spawn(f"!wait {gate}\n!say all done\n!do touch {site.folder}/answered")
    asking = await site.spawn(f"!wait {gate}\n!do touch {site.folder}/asking\n!run echo late")
    workers = [
        (await site.session(id, state="working", runtime="running")).worker_pid for id in (answering, asking)
    ]
    assert await site.stop() == 0
    assert not pids.running(site.vignoble)

    gate.touch()
    await eventually(lambda: (site.folder / "answered").exists() and (site.folder / "asking").exists())
    listed = (await site.pinard("status", "--json")).json
    assert [session["worker_pid"] for session in listed["sessions"]] == workers
    await site.up()
    await site.event(answering, Answer, lambda answer: "all done" in answer.text)
    await site.decide(await site.ask("permission"), "allow")
    await site.event(asking, Answer, lambda answer: "late" in answer.text)
    assert len(await site.events(asking, PermissionRequested)) == 1
    assert [session.worker_pid for session in site.view.live(Session).values()].count(None) == 0


async def test_a_parked_session_has_no_process_and_any_message_resumes_it(site):
    await site.up(park_seconds=0.5)
    id = await site.spawn("the task")
    await site.session(id, status="parked", runtime="stopped")
    assert not any(map(is_alive, puppet.pids(site.log)))
    assert "a side question" in await site.btw(id, "a side question")
    await site.session(id, status="parked", runtime="stopped", launch=2)
    await site.send(id, "more work")
    await site.event(id, Answer, lambda answer: "more work" in answer.text)
