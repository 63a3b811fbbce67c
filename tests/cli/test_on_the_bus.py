"""The verbs on a real bus, with the test in the place of the daemon and the worker."""

import asyncio
import json
from datetime import timedelta
from functools import partial

import pytest

from pinard_core.bus.view import key
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Part
from pinard_core.model.commands import LOCAL, Result
from pinard_core.model.health import Health
from pinard_core.model.messages import Reply
from pinard_core.model.sessions import State
from pinard_core.store.disk import Disk
from tests.support.records import NOW, a_session


@pytest.fixture
def run(pinard, bus, nats_server, tmp_path):
    (tmp_path / "test").mkdir()
    (tmp_path / "test/vignes.yaml").write_text("vignes:")
    return partial(pinard, cwd=tmp_path / "test", PINARD_NATS_URL=nats_server.access.url)


async def show(bus, *records):
    for record in records:
        await bus.view.put(key(record.table, record.id, ended=record.ended), record)
        await bus.view.remove(key(record.table, record.id, ended=not record.ended))


async def answer(bus, verb, result):
    """Reply to the next command as the daemon would, and return the command."""
    await bus.connection.declare(bus.subjects.daemon_commands)
    message = await bus.connection.next(bus.subjects.daemon_commands)
    assert message.subject == bus.subjects.command(LOCAL, verb)
    command = json.loads(message.data)
    await bus.connection.announce(bus.subjects.result(LOCAL, command["id"]), result.encode())
    return command


async def test_spawn_prints_only_the_name(run, bus):
    done, command = await asyncio.gather(
        run("spawn", "api", "- fix it", "now", "--agent", "house"),
        answer(bus, "spawn", Result(text="Started.", session="api--api-1")),
    )
    assert (done.code, done.out) == (0, "api--api-1\n")
    assert (command["task"], command["agent"]) == ("- fix it now", "house")
    assert command["speaker"] == {"surface": "cli", "user": "lead"}


@pytest.mark.parametrize(("status", "code"), [("refused", 1), ("wrong_usage", 2)])
async def test_the_daemons_no_sets_the_exit_status(run, bus, status, code):
    done, command = await asyncio.gather(
        run("decide", "a1", "changes", "be", "brief"),
        answer(bus, "decide", Result(status=status, text="No.")),
    )
    assert (done.code, done.out, done.err) == (code, "", "No.\n")
    assert (command["ask"], command["option"], command["text"]) == ("a1", "changes", "be brief")


async def test_kill_waits_for_the_end_and_names_the_ref(run, bus):
    session = a_session()
    await show(bus, session)
    killing = asyncio.create_task(run("kill", "3f9"))
    await answer(bus, "kill", Result(text="Stopping.", session=session.id))
    await show(bus, session.but(state=State.TERMINATED, saved_ref="refs/pinard/saved"))
    done = await killing
    assert done.code == 0
    assert "refs/pinard/saved" in done.out


async def test_send_keeps_every_byte_even_for_an_ended_session(run, bus):
    session = a_session(state=State.TERMINATED)
    await show(bus, session)
    await bus.open_mailboxes(session.address)
    text = "\ufeff  $(é)\r\n\x1b[1m\n\n"
    done = await run("send", "3f9", "-", stdin=text.encode())
    assert f"until `pinard restore {session.id}`" in done.out
    message = await bus.connection.next(bus.subjects.inbox(session.address))
    assert json.loads(message.data)["message"] == text


@pytest.mark.parametrize(
    ("stdin", "code", "cause"),
    [(b"x" * (200 * 1024 + 1), 1, "200 KB"), (b"caf\xe9", 2, "UTF-8"), (b"\n", 2, "empty")],
    ids=["large", "binary", "empty"],
)
async def test_send_refuses_what_it_cannot_carry(run, bus, stdin, code, cause):
    session = a_session()
    await show(bus, session)
    await bus.open_mailboxes(session.address)
    done = await run("send", "3f9", "-", stdin=stdin)
    assert (done.code, await bus.queued(session.address)) == (code, 0)
    assert cause in done.err


async def test_an_answer_cannot_drive_the_terminal(run, bus):
    session, questions = a_session(), asyncio.Queue()
    await show(bus, session)
    async with bus.connection.listen(bus.subjects.agent(session.address, "btw"), questions.put_nowait):
        asking = asyncio.create_task(run("btw", "3f9", "how", "far?"))
        question = await questions.get()
        await question.respond(Reply(text="\x1b]0;title\x07Half\r way").encode())
    assert json.loads(question.data)["message"] == "how far?"
    assert (await asking).out == "Half way\n"


async def test_status_mine_lists_only_one_s_own_sessions(run, bus):
    await show(bus, a_session("a", started_by="lead"), a_session("b", started_by="someone-else"))
    assert [
        session["id"] for session in json.loads((await run("status", "mine", "--json")).out)["sessions"]
    ] == ["a"]


async def test_status_lists_the_oldest_first_with_the_problems(run, bus):
    older = NOW - timedelta(hours=1)
    await show(bus, a_session("a"), a_session("b", created_at=older), a_session("c", state=State.DONE))
    await bus.report(Health(component="bot", problems={"channel": "Invite the bot."}))
    everything = json.loads((await run("status", "--all", "--json")).out)
    assert [session["id"] for session in everything["sessions"]] == ["b", "a", "c"]
    assert everything["sessions"][0].keys() >= {
        "state",
        "reason",
        "status",
        "branch",
        "workspace",
        "worker_pid",
    }
    assert everything["problems"] == [{"component": "bot", "text": "Invite the bot."}]
    table = (await run("status")).out
    assert [line.split()[0] for line in table.partition("\n\n")[0].splitlines()] == ["SESSION", "b", "a"]
    assert "Invite the bot." in table


async def test_asks_show_what_is_being_decided(run, bus):
    parts = (Part(style="code", text="make\nclean"),)
    await show(bus, Ask(id="a1", kind="permission", session="s", title="Run?", parts=parts, created_at=NOW))
    (entry,) = json.loads((await run("asks", "--json")).out)
    assert (entry["id"], entry["session"], entry["options"]) == ("a1", "s", ["allow", "always", "deny"])
    assert "│ make\n  │ clean\n  pinard decide a1 allow | always | deny" in (await run("asks")).out


async def test_attach_says_why_there_is_no_pane(run, bus):
    await show(bus, a_session())
    done = await run("attach", "3f9")
    assert (done.code, done.err) == (1, "api--api-3f9c2a has no running worker: it is queued.\n")


async def test_with_the_bus_down_status_reads_the_files_and_send_fails(run, nats_server, tmp_path):
    disk = Disk(tmp_path / "test/.state")
    disk.write(a_session("a"))
    disk.write(a_session("b", state=State.DONE))
    await nats_server.stop()
    done = await run("status", "--all", "--json")
    status = json.loads(done.out)
    assert (done.code, [session["id"] for session in status["sessions"]]) == (0, ["a", "b"])
    assert "what the daemon last saved" in status["problems"][0]["text"]
    sent = await run("send", "a", "hello")
    assert (sent.code, sent.out) == (1, "")
