"""Serves ACP with one Pi process for each conversation, and puts Pi's tool calls in ACP's terms."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pinard_core.agent_side.bridges.pi.process import GATE, Pi
from pinard_core.agent_side.bridges.server import Server, bridge_folder
from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.turn import Cancelled, Mailbox, Turn, diff
from pinard_core.agent_side.bridges.wire import NOT_FOUND, AgentError, Json, text_of
from pinard_core.system.files import write_through

_EXTENSION = Path(__file__).with_name("extension.js")
_KINDS = {"read": "read", "grep": "search", "find": "search", "ls": "search", "write": "edit", "edit": "edit"}
# A question may wait long for a person, and Pi's default is a minute.
_MCP_SECONDS = 24 * 3600


class PiBridge(Server):
    def __init__(self, command: Sequence[str]) -> None:
        super().__init__("pi", bridge_folder())
        self._command = command
        self._pis: dict[str, Pi] = {}

    def on_opened(self, session: Session) -> Json:
        servers = {server["name"]: mcp_server(server) for server in session.mcp_servers}
        setup = session.folder / "setup.json"
        write_through(setup, json.dumps({"gate": GATE, "rules": session.rules, "servers": servers}).encode())
        argv = [*self._command, "--mode", "rpc", "--extension", str(_EXTENSION)]
        argv += ["--session-dir", str(session.folder)]
        if session.parent:
            argv += ["--fork", _history(session.parent)]
        elif session.file.exists():
            argv += ["--session", _history(session)]
        env = os.environ | {"PINARD_PI_SETUP": str(setup)}
        if session.read_only:
            # Not waited for, so that the real conversation's permissions and cancels are still read.
            self._pis[session.id] = Pi([*argv, "--no-tools", "--no-mcp"], session.cwd, env, lambda _: None)
            return {}
        pi = Pi(argv, session.cwd, env, _follow)
        if GATE not in [command["name"] for command in pi.call("get_commands")["commands"]]:
            pi.close()
            raise AgentError("Pi did not load Pinard's extension, so it would act without asking")
        self._pis[session.id] = pi
        return {}

    def on_closed(self, session: Session) -> None:
        self._pis.pop(session.id).close()

    def play(self, turn: Turn) -> None:
        pi = self._pis[turn.session.id]
        before = pi.call("get_session_stats")["tokens"]["total"]
        pi.events = events = turn.mailbox()
        # Pi would take a leading slash for one of its commands.
        message = f" {turn.prompt}" if turn.prompt.startswith("/") else turn.prompt
        pi.submit("prompt", started := Mailbox(), message=message, images=turn.images)
        try:
            # Even if cancelled: an abort that came before the run would not stop it.
            if started.get()["data"]["disposition"] != "handled":
                _relay(pi, events, turn)
        except Cancelled:
            pi.events = None
            pi.call("abort")
        finally:
            pi.events = None
        stats = pi.call("get_session_stats")
        context = stats.get("contextUsage") or {}
        turn.spent(
            tokens=stats["tokens"]["total"] - before,
            used=context.get("tokens") or 0,
            size=context.get("contextWindow") or 0,
            dollars=stats["cost"],
        )


def _history(session: Session) -> str:
    if file := max(session.folder.glob("*.jsonl"), default=None):
        return str(file)
    raise AgentError("Pi has not saved that conversation", NOT_FOUND)


def _follow(status: int) -> None:
    """The worker knows what to do about an agent that died, so the bridge dies with its Pi."""
    print(f"Pi exited with status {status}.", file=sys.stderr, flush=True)
    os._exit(1)


def _relay(pi: Pi, events: Mailbox, turn: Turn) -> None:
    running: dict[str, str] = {}
    last: Json = {}
    while (event := events.get())["type"] != "agent_settled":
        match event:
            case {"type": "message_end", "message": {"role": "user"}}:
                turn.accept()
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                last = message
            case {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": text}}:
                turn.say(text)
            case {"type": "extension_ui_request"}:
                asked = json.loads(event["message"])
                if call := turn.begin(asked["name"], **describe(asked["name"], asked["input"], turn.cwd)):
                    running[asked["id"]] = call
                pi.send(type="extension_ui_response", id=event["id"], confirmed=bool(call))
            case {"type": "tool_execution_end", "toolCallId": id, "result": result} if id in running:
                turn.finish(running.pop(id), ok=not event["isError"], output=text_of(result["content"]))
    if last.get("stopReason") == "error":
        raise AgentError(last.get("errorMessage", "the model's request failed"))
    if last.get("stopReason") == "length":
        turn.result["stopReason"] = "max_tokens"


def describe(name: str, given: Json, cwd: Path) -> Json:
    if name == "bash":
        return {"kind": "execute", "title": given["command"], "rawInput": given}
    if name not in _KINDS:
        return {"kind": "other", "title": name, "rawInput": given}
    path = _path(given.get("path") or ".")
    file = path if path.startswith("~") else str(cwd / path)
    edits = [{"newText": given["content"]}] if name == "write" else given.get("edits", [])
    return {
        "kind": _KINDS[name],
        "title": f"{name.capitalize()} {path}",
        "rawInput": given | {"path": file},
        "locations": [{"path": file}],
        "content": [diff(file, edit.get("oldText"), edit["newText"]) for edit in edits],
    }


def _path(given: str) -> str:
    """The file that Pi will take it for, so that the right one is judged."""
    path = given.removeprefix("@")
    return unquote(urlsplit(path).path) if path.startswith("file://") else path


def mcp_server(server: Json) -> Json:
    return {
        "command": server["command"],
        "args": server["args"],
        "env": {variable["name"]: variable["value"] for variable in server["env"]},
        "exposure": "direct",
        "timeout": _MCP_SECONDS,
    }
