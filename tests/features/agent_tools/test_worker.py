"""A real worker and the MCP SDK's own client. The test plays the daemon."""

import asyncio
import json
import stat
import subprocess

import pytest

from pinard_core.model.messages import ANSWER, InboxMessage
from pinard_core.worker.session.prompts import ANSWER_LATER
from tests.features.agent_tools.clients import client_of, server_in
from tests.standins import puppet


async def answer(rig, asked, text):
    await rig.send(text, id=asked.request, type=ANSWER)
    await rig.control("answer", message=InboxMessage(id=asked.request, message=text, type=ANSWER))


async def prompts_at_rest(rig):
    await rig.send("last")
    await rig.until(lambda: "last" in rig.prompts)
    return rig.prompts[:-1]


async def test_the_tools_over_mcp(rig):
    rig.folder = rig.root / ("long" * 30)
    await rig.start(secrets=["hunter2hunter2"])
    await rig.send(hold := f"!wait {rig.root}/go")
    await rig.until(lambda: rig.prompts)
    assert stat.S_IMODE((rig.folder / "tools.sock").stat().st_mode) == 0o600

    async with client_of(rig.log) as client:

        async def refusal(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            return result.content[0].text

        tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        assert list(tools) == ["progress", "notify", "issue", "ask", "share", "suggest", "describe"]
        assert tools["ask"]["required"] == ["question"]

        await client.call_tool("progress", {"text": "Found\nhunter2\x1b[0mhunter2 ✓"})
        assert (await rig.next("agent_progress")).text == "Found [redacted] ✓"
        assert "at most 300" in await refusal("progress", text="x" * 301)
        assert "1 MB" in await refusal("progress", text="x" * 2**21)
        assert "at most 8" in await refusal("ask", question="Which?", choices=list("abcdefghi"))
        assert "at least 1" in await refusal("ask", question=" ")
        assert "notify" in await refusal("notifi", text="hello")
        assert "daemon is not running" in await refusal("issue")
        for _ in range(5):
            assert not (await client.call_tool("notify", {"text": "hello"})).is_error
        assert "The limit is 5" in await refusal("notify", text="hello")

        waiting = asyncio.create_task(client.call_tool("ask", {"question": "Tea?", "choices": ["Y", "N"]}))
        asked = await rig.next("question_asked")
        assert asked.choices == ("Y", "N")
        await answer(rig, asked, "By the call")
        assert (await waiting).content[0].text == "By the call"

        dropped = asyncio.create_task(client.call_tool("ask", {"question": "Milk?"}))
        asked = await rig.next("question_asked")
        dropped.cancel()
        await asyncio.wait([dropped])
        await client.send_ping()
        await answer(rig, asked, "By the inbox")
        (rig.root / "go").touch()
        assert await prompts_at_rest(rig) == [hold, "By the inbox"]


@pytest.mark.long
@pytest.mark.parametrize("ending", ["interrupt", "turn", "time"])
async def test_a_call_that_may_have_been_dropped_in_silence_is_not_given_the_answer(rig, ending):
    await rig.start()
    await rig.send(hold := f"!wait {rig.root}/go")
    await rig.until(lambda: rig.prompts)
    async with client_of(rig.log) as client:
        waiting = asyncio.create_task(client.call_tool("ask", {"question": "Tea?"}))
        asked = await rig.next("question_asked")
        if ending == "interrupt":
            await rig.interrupt()
        elif ending == "turn":
            (rig.root / "go").touch()
            await rig.next("turn_ended")
        else:
            await waiting
        await answer(rig, asked, "Yes")
        assert (await waiting).content[0].text == ANSWER_LATER
    (rig.root / "go").touch()
    assert await prompts_at_rest(rig) == [hold, "Yes"]


@pytest.mark.long
async def test_an_answer_that_a_call_took_is_not_repeated_after_a_crash(rig):
    await rig.start()
    await rig.send(f"!do pinard report ask Tea\n!do touch {rig.root}/told\n!wait {rig.root}/go")
    await answer(rig, await rig.next("question_asked"), "Yes please")
    await rig.until((rig.root / "told").exists)
    # It is saved just after the call has it. A crash in between repeats it, and so cannot lose it.
    await rig.until(lambda: len(json.loads((rig.folder / "journal.json").read_text())["taken"]) == 2)
    await rig.kill()
    await rig.start()
    assert "Yes please" not in await prompts_at_rest(rig)


@pytest.mark.long
async def test_a_repeated_question_is_asked_once_and_few_can_wait(rig):
    await rig.start()
    ended = await rig.turn("\n".join(f"!do pinard report ask --no-wait {word} 2>&1" for word in "AABCD"))
    assert [asked.question for asked in rig.all("question_asked")] == ["A", "B", "C"]
    assert "3 questions are waiting" in ended.summary


@pytest.mark.long
async def test_junk_gets_errors_and_the_server_imports_no_library(rig):
    await rig.start()
    ended = await rig.turn("!do pinard status 2>&1")
    assert "only `pinard report`" in ended.summary
    assert not [name for name in puppet.environments(rig.log)[0] if "NATS" in name]
    server = server_in(rig.log)
    lines = b'\xff{\n[]\n{"id":1,"method":"tools/call"}\r\n{"id":2,"method":"prompts/list"}\n'
    argv = [server.command, "-X", "importtime", *server.args]
    done = subprocess.run(argv, env=server.env, input=lines, capture_output=True, check=True)
    assert [json.loads(line)["error"]["code"] for line in done.stdout.splitlines()] == [
        -32700,
        -32602,
        -32601,
    ]
    assert b"pinard_core.agent_side.tool_socket" in done.stderr
    assert not [name for name in (b"pydantic", b"asyncio", b"click") if name in done.stderr]
