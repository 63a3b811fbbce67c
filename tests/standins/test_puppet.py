"""The puppet, and the toolkit under it, as the ACP SDK's own client sees them."""

import asyncio
import os
import subprocess
from contextlib import asynccontextmanager

import psutil
import pytest
from acp import RequestError, schema, spawn_agent_process

from tests.standins import puppet


class Client:
    def __init__(self):
        self.updates = []
        self.asked = []
        self.choice = "allow_once"

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        if self.choice is None:
            await asyncio.Future()
        [option] = [option for option in options if option.kind == self.choice]
        outcome = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    def texts(self, session, kind="agent_message_chunk"):
        return [u.content.text for s, u in self.updates if s == session and u.session_update == kind]

    async def new(self):
        return (await self.agent.new_session(cwd=self.cwd)).session_id

    def start(self, session, text):
        block = schema.TextContentBlock(type="text", text=text)
        return asyncio.create_task(self.agent.prompt(session_id=session, prompt=[block]))

    async def answer(self, session, text):
        before = len(self.texts(session))
        assert (await self.start(session, text)).stop_reason == "end_turn"
        return "".join(self.texts(session)[before:])


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def connect(tmp_path, log):
    @asynccontextmanager
    async def connect(**flags):
        client = Client()
        argv = puppet.command(**flags)
        spawn = spawn_agent_process(client, *argv, env={"PUPPET_LOG": str(log)}, use_unstable_protocol=True)
        async with spawn as (client.agent, client.process):
            client.cwd = str(tmp_path)
            client.capabilities = (await client.agent.initialize(protocol_version=1)).agent_capabilities
            yield client

    return connect


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("rules\nthé task", "echo: thé task"),
        ("!say a\\nb\nignored\n!repeat 3 c", "a\nb\nccc"),
        ("!stream 3", "0 1 2 "),
        ("!do echo out; echo err >&2", "out\nerr"),
        ("!junk\n!say still here", "still here"),
    ],
)
async def test_orders_that_ask_nothing(connect, log, prompt, answer):
    async with connect() as client:
        assert await client.answer(await client.new(), prompt) == answer
        assert client.asked == []
        assert puppet.prompts(log) == [prompt]
        assert puppet.pids(log) == [client.process.pid]
        assert puppet.environments(log)[0]["PUPPET_LOG"] == str(log)


async def test_tools_act_only_when_allowed(connect, log, tmp_path):
    orders = "!write a/b hello\n!run touch ran; cat a/b"
    async with connect() as client:
        session = await client.new()
        client.choice = "reject_once"
        assert await client.answer(session, orders) == "denied\ndenied"
        assert not (tmp_path / "a").exists() and not (tmp_path / "ran").exists()
        client.choice = "allow_once"
        assert await client.answer(session, orders) == "wrote a/b\nhello"
    write, run = client.asked[2:]
    assert (write.kind, write.locations[0].path) == ("edit", str(tmp_path / "a/b"))
    assert (write.content[0].old_text, write.content[0].new_text) == (None, "hello")
    assert (run.kind, run.raw_input) == ("execute", {"command": "touch ran; cat a/b"})
    assert puppet.decisions(log) == ["reject", "reject", "allow-once", "allow-once"]


async def test_commit(connect, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    async with connect() as client:
        assert await client.answer(await client.new(), "!commit f one two") == "committed f"
    assert subprocess.check_output(["git", "show", "HEAD:f"], cwd=tmp_path) == b"one two"


async def test_never_asks_until_the_mode_is_set(connect):
    async with connect(never_ask=True) as client:
        session = await client.new()
        await client.answer(session, "!run true")
        assert client.asked == []
        reply = await client.agent.set_config_option(config_id="mode", session_id=session, value="default")
        assert reply.config_options[0].current_value == "default"
        await client.answer(session, "!run true")
        assert len(client.asked) == 1


@pytest.mark.parametrize("fifo", [False, True])
async def test_a_fork_answers_during_a_held_turn_and_leaves_no_trace(connect, tmp_path, fifo):
    gate = tmp_path / "gate"
    if fifo:
        os.mkfifo(gate)
    async with connect() as client:
        session = await client.new()
        turn = client.start(session, "!say held\n!wait gate")
        await until(lambda: client.texts(session))
        fork = (await client.agent.fork_session(session_id=session, cwd=client.cwd)).session_id
        assert await client.answer(fork, "why?") == "echo: why?"
        await client.agent.close_session(session_id=fork)
        await client.agent.delete_session(session_id=fork)
        with pytest.raises(RequestError, match="not found"):
            await client.agent.load_session(session_id=fork, cwd=client.cwd)
        with pytest.raises(RequestError, match="already running"):
            await client.start(session, "too early")
        assert not turn.done()
        await asyncio.to_thread(gate.write_text, "go")
        assert (await turn).stop_reason == "end_turn"
        await client.agent.load_session(session_id=session, cwd=client.cwd)
        await until(lambda: len(client.texts(session)) == 2)
        assert client.texts(session, "user_message_chunk") == ["!say held\n!wait gate"]


async def test_load_replays_the_prompt_of_a_turn_that_crashed(connect):
    async with connect() as client:
        session = await client.new()
        with pytest.raises(RequestError, match="not found"):
            await client.agent.load_session(session_id=session, cwd=client.cwd)
        await client.answer(session, "first")
        with pytest.raises(ConnectionError):
            await client.start(session, "!crash")
    async with connect() as client:
        await client.agent.load_session(session_id=session, cwd=client.cwd)
        await until(lambda: len(client.updates) == 3)
        assert [update.content.text for _, update in client.updates] == ["first", "echo: first", "!crash"]


@pytest.mark.parametrize("order", ["!wait never", "!run true"])
async def test_cancel_ends_a_blocked_turn(connect, order):
    async with connect() as client:
        client.choice = None
        session = await client.new()
        turn = client.start(session, f"!say begun\n{order}\n!say too far")
        await until(lambda: client.asked if "run" in order else client.texts(session))
        await client.agent.cancel(session_id=session)
        assert (await turn).stop_reason == "cancelled"
        assert await client.answer(session, "next") == "echo: next"
        assert client.texts(session) == ["begun", "echo: next"]


@pytest.mark.parametrize("leave_running", [False, True])
async def test_cancel_kills_the_command_unless_told_to_leave_it(connect, leave_running):
    async with connect(leave_running=leave_running) as client:
        session = await client.new()
        turn = client.start(session, "!do exec sleep 600")
        children = psutil.Process(client.process.pid).children
        await until(lambda: [child.name() for child in children()] == ["sleep"])
        [command] = children()
        assert os.getpgid(command.pid) == command.pid
        await client.agent.cancel(session_id=session)
        assert (await turn).stop_reason == "cancelled"
        if leave_running:
            await client.answer(session, "next")
            assert command.is_running()
            await client.agent.close_session(session_id=session)
        await until(lambda: not command.is_running())


async def test_errors_and_missing_capabilities(connect):
    async with connect(no_fork=True, no_load=True) as client:
        assert not client.capabilities.load_session
        assert client.capabilities.session_capabilities.fork is None
        session = await client.new()
        with pytest.raises(RequestError, match="Method not found"):
            await client.agent.fork_session(session_id=session, cwd=client.cwd)
        with pytest.raises(RequestError, match="overloaded"):
            await client.start(session, "!error overloaded")
    async with connect(auth_required=True) as client:
        with pytest.raises(RequestError) as refused:
            await client.new()
        assert refused.value.code == -32000


def test_die_at_start():
    died = subprocess.run(puppet.command(die_at_start=True), capture_output=True, stdin=subprocess.DEVNULL)
    assert (died.returncode, died.stdout) == (1, b"")
