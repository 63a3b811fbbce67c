"""Serves ACP with one `pi --mode rpc` for each conversation, and puts Pi's tool calls in ACP's terms."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pinard_core.agent_side.bridges.server import Server, bridge_folder
from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.turn import Cancelled, Mailbox, Turn, diff
from pinard_core.agent_side.bridges.wire import (
    AUTH_REQUIRED,
    INTERNAL_ERROR,
    NOT_FOUND,
    AgentError,
    Json,
    new_id,
    text_of,
)
from pinard_core.system.files import write_through

# The title of the dialog in which our extension asks for permission.
GATE = "pinard-permission"
_EXIT_SECONDS = 3

_EXTENSION = Path(__file__).with_name("extension.js")
_KINDS = {"read": "read", "grep": "search", "find": "search", "ls": "search", "write": "edit", "edit": "edit"}
# A question may wait long for a person, and Pi's default is a minute.
_MCP_SECONDS = 24 * 3600


class Pi:
    """Its error output is the bridge's. `on_death` gets its exit status, unless it was closed."""

    def __init__(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], on_death: Callable[[int], None]
    ) -> None:
        self._process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._on_death = on_death
        self._lock = threading.Lock()
        self._awaited: dict[str, Mailbox] = {}
        self._closed = False
        self._gone: AgentError | None = None
        # Where events go during a turn.
        self.events: Mailbox | None = None
        # Called when Pi has saved a prompt. Apart from the events, which a cancel can overtake.
        self.on_prompt_saved: Callable[[], None] = lambda: None
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, **record: object) -> None:
        assert self._process.stdin
        # The reader reports a Pi that has gone.
        with self._lock, suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(record).encode() + b"\n")
            self._process.stdin.flush()

    def submit(self, command: str, answer: Mailbox, **fields: object) -> None:
        self._awaited[id := new_id()] = answer
        if self._gone:
            raise self._gone
        self.send(id=id, type=command, **fields)

    def call(self, command: str) -> Json:
        self.submit(command, answer := Mailbox())
        data: Json = answer.get().get("data") or {}
        return data

    def close(self) -> None:
        self._closed = True
        self._process.terminate()
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            # Somebody's extension may print.
            with suppress(ValueError):
                self._receive(json.loads(line))
        status = self._process.wait()
        if not self._closed:
            self._on_death(status)
        self._gone = AgentError(f"Pi exited with status {status}")
        for mailbox in filter(None, (*self._awaited.values(), self.events)):
            mailbox.put(self._gone)

    def _receive(self, record: object) -> None:
        events = self.events
        match record:
            case {"type": "response", "id": id, "success": False, "error": why}:
                code = AUTH_REQUIRED if "No API key" in why else INTERNAL_ERROR
                self._awaited.pop(id).put(AgentError(why, code))
            case {"type": "response", "id": id}:
                self._awaited.pop(id).put(record)
            case {"type": "extension_ui_request", "title": title} if title == GATE and events:
                events.put(record)
            case {"type": "extension_ui_request", "id": id}:
                # Nobody is there to answer, and Pi would wait.
                self.send(type="extension_ui_response", id=id, cancelled=True)
            case {"type": "message_end", "message": {"role": "user"}}:
                self.on_prompt_saved()
            case {"type": _} if events:
                events.put(record)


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
        before = pi.call("get_session_stats")
        pi.events = events = turn.mailbox()
        pi.on_prompt_saved = turn.accept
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
            tokens=stats["tokens"]["total"] - before["tokens"]["total"],
            used=context.get("tokens") or 0,
            size=context.get("contextWindow") or 0,
            # A side question is not charged for the turns that it copied.
            dollars=stats["cost"] - (before["cost"] if turn.session.read_only else 0),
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
