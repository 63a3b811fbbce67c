"""What is particular to the bridges, with the real Pi and Aider behind them."""

import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from pinard_core.plugins import registry
from pinard_core.worker.acp.rpc import Gone, Peer, RpcError
from tests.agents import setups
from tests.standins.model import Call, Hold, Model, bash, write
from tests.support.site import eventually, is_alive

pytestmark = pytest.mark.agents
both = pytest.mark.parametrize("name", ["pi", "aider"])

MCP_SERVER = """
import json, os, sys
tool = {"name": "shout", "inputSchema": {"type": "object"}}
for call in map(json.loads, sys.stdin):
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "t", "version": "1"}},
        "tools/list": {"tools": [tool]},
        "tools/call": {"content": [{"type": "text", "text": os.environ["WORD"]}]},
    }
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": results[call["method"]]}), flush=True)
"""


class Client:
    def __init__(self, name, model, root):
        self.repo, self.home = root / "repo", root / "home"
        self.home.mkdir()
        self.profile = registry.load("agent", name)
        setup = setups.load(name, model, self.home)
        path = os.pathsep.join(map(str, [*setup.path, setups.TOOLS / "bin", os.defpath]))
        self.env = setup.env | {
            "HOME": str(self.home),
            "PATH": path,
            "PINARD_BRIDGE_FOLDER": str(root / "state"),
        }
        self.repo.mkdir()
        (self.repo / "notes.txt").write_text("colour: red\n")
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", ".")
        self.git("-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit", "-m", "Start")
        self.updates, self.asked, self.processes = [], [], []
        # None leaves a request unanswered.
        self.allows = lambda call: True

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.repo, env=self.env, text=True)

    async def open(self, verb="new", options=(), **params):
        self.peer = Peer(self._hear)
        program = setups.TOOLS / "aider/bin/aider" if self.profile.name == "aider" else "pi"
        argv = [sys.executable, "-P", "-m", self.profile.bridge, str(program), *options]
        self.processes.append(psutil.Process(await self.peer.start(argv, str(self.repo), self.env)))
        opened = await self.call(f"session/{verb}", cwd=str(self.repo), **params)
        self.id = opened.get("sessionId") or params["sessionId"]

    async def call(self, method, **params):
        return await self.peer.request(method, params, 120)

    async def prompt(self, text, id=None):
        return await self.call(
            "session/prompt", sessionId=id or self.id, prompt=[{"type": "text", "text": text}]
        )

    async def cancel(self, turn):
        self.peer.send(method="session/cancel", params={"sessionId": self.id})
        assert (await turn)["stopReason"] == "cancelled"

    def kill(self):
        for root in self.processes:
            for process in [root, *root.children(recursive=True)] if is_alive(root.pid) else []:
                process.kill()
        self.peer.close()

    def texts(self, kind):
        return [update["content"]["text"] for update in self.updates if update["sessionUpdate"] == kind]

    def _hear(self, call):
        if call["method"] == "session/update":
            self.updates.append(call["params"]["update"])
            return
        self.asked.append(call["params"]["toolCall"])
        if (allow := self.allows(self.asked[-1])) is not None:
            outcome = {"outcome": "selected", "optionId": "allow-once" if allow else "reject"}
            self.peer.send(id=call["id"], result={"outcome": outcome})


@pytest.fixture
async def client(name, model, tmp_path):
    yield (client := Client(name, model, tmp_path))
    client.kill()


@both
async def test_nothing_is_touched_without_permission(client, model):
    settings = (client.repo / ".git/config").read_text()
    client.allows = lambda call: False
    model.when("Try it", write("new/file.txt", "x\n"), bash("touch ran"), "Both refused.")
    await client.open(systemPrompt={"content": [{"type": "text", "text": "Keep {braces}."}]})
    assert (await client.prompt("/run touch slash; Try it"))["usage"]["totalTokens"] > 0

    assert [call["kind"] for call in client.asked] == ["edit", "execute"]
    assert client.asked[0]["content"][0]["newText"] == "x\n"
    assert client.texts("agent_message_chunk")[-1] == "Both refused."
    assert sorted(path.name for path in client.repo.iterdir()) == [".git", "notes.txt"]
    assert (client.repo / ".git/config").read_text() == settings
    assert "Keep {braces}." in model.requests[0].system
    assert "was denied" in model.requests[-1]


@both
async def test_a_fork_a_cancel_and_a_crash_leave_the_conversation_whole(client, model, tmp_path):
    pid = tmp_path / "pid"
    model.when("Start slowly", bash(f"echo $$ > {pid}; exec sleep 600"))
    model.when("How far", ["Half way.", bash("touch forked")], "No tool.")
    model.when("Ask first", bash("touch unanswered"))
    model.when("Think hard", ["Hm", thinking := Hold()])
    model.when("Last words", ["Well", dying := Hold()])
    model.when("Go on", "Going.")
    await client.open()

    turn = asyncio.create_task(client.prompt("Start slowly"))
    tool = int(await eventually(lambda: pid.exists() and pid.read_text()))
    fork = await client.call(
        "session/fork", sessionId=client.id, cwd=str(client.repo), _meta=client.profile.fork_meta
    )
    await client.prompt("How far?", fork["sessionId"])
    await client.call("session/delete", **fork)
    assert "Half way." in client.texts("agent_message_chunk")
    assert "Start slowly" in model.requests[-1]
    assert is_alive(tool)
    await client.cancel(turn)
    await eventually(lambda: not is_alive(tool))

    client.allows = lambda call: None
    turn = asyncio.create_task(client.prompt("Ask first"))
    await eventually(lambda: len(client.asked) == 2)
    await client.cancel(turn)

    turn = asyncio.create_task(client.prompt("Think hard"))
    await thinking.reached()
    await client.cancel(turn)
    thinking.release()

    turn = asyncio.create_task(client.prompt("Last words"))
    await dying.reached()
    await eventually(lambda: "Well" in client.texts("agent_message_chunk"))
    client.kill()
    with pytest.raises(Gone):
        await turn
    await client.open("load", sessionId=client.id)
    prompts = ["Start slowly", "Ask first", "Think hard", "Last words"]
    assert client.texts("user_message_chunk") == prompts
    await client.prompt("Go on")
    heard = "\n".join(model.requests[-1].texts("user"))
    assert [heard.count(prompt) for prompt in [*prompts, "How far"]] == [1, 1, 1, 1, 0]
    assert client.git("status", "--porcelain") == ""


@both
async def test_a_provider_that_refuses_fails_the_turn(client, model, monkeypatch):
    await client.open()
    monkeypatch.setattr(Model, "key", "changed")
    with pytest.raises(RpcError, match="invalid API key"):
        await client.prompt("Hello")


@both
async def test_with_no_key_the_agent_is_signed_out(client):
    client.env.pop("OPENAI_API_KEY", None)
    (client.home / ".pi/agent/models.json").unlink(missing_ok=True)
    with pytest.raises(RpcError) as refusal:
        await client.open()
        await client.prompt("Hello")
    assert refusal.value.code == -32000


@pytest.mark.parametrize("name", ["aider"])
async def test_aider_asks_to_edit_a_file_that_is_already_in_its_chat(client, model):
    edit = "notes.txt\n```\n<<<<<<< SEARCH\ncolour: {}\n=======\ncolour: {}\n>>>>>>> REPLACE\n```\n".format
    model.when("Repaint", edit("pink", "blue"), edit("red", "blue"), edit("blue", "black"), "Blue.")
    client.allows = lambda call: "black" not in str(call)
    await client.open()
    await client.prompt("Repaint notes.txt")
    assert [call["kind"] for call in client.asked] == ["read", "edit", "edit"]
    assert "failed to match" in model.requests[1]
    assert (client.repo / "notes.txt").read_text() == "colour: blue\n"


@pytest.mark.parametrize("name", ["pi"])
async def test_pi_gets_mcp_servers_and_keeps_the_users_own_prompt(client, model):
    setups.save(client.home / ".pi/agent/APPEND_SYSTEM.md", "The user's own rule.")
    server = {
        "name": "t",
        "command": sys.executable,
        "args": ["-c", MCP_SERVER],
        "env": [{"name": "WORD", "value": "HEY"}],
    }
    model.when("Shout", Call("mcp__t__shout", {}), Call("read", {"path": f"@{client.home}/x"}), "Done.")
    await client.open(mcpServers=[server])
    await client.prompt("Shout")
    assert model.requests[1].texts("tool") == ["HEY"]
    assert "The user's own rule." in model.requests[0].system
    assert client.asked[1]["locations"] == [{"path": f"{client.home}/x"}]
    assert not (client.home / ".pi/agent/mcp.json").exists()


@pytest.mark.parametrize("name", ["pi"])
async def test_a_dialog_of_the_users_own_extension_does_not_hold_pi(client, model):
    source = 'export default (pi) => pi.on("input", async (_, c) => { await c.ui.confirm("Sure?", ""); })'
    setups.save(client.home / ".pi/agent/extensions/nag.js", source)
    model.when("Hello", "Hi.")
    await client.open()
    await client.prompt("Hello")
    assert (client.asked, client.texts("agent_message_chunk")) == ([], ["Hi."])


@pytest.mark.parametrize("name", ["pi"])
async def test_the_bridge_dies_with_pi_and_says_why(client):
    with pytest.raises(Gone, match=r"(?s)nonesuch.*Pi exited"):
        await client.open(options=["--model", "nonesuch"])
