"""A toolkit for scripted agents that speak the Agent Client Protocol on stdio.

    Agent(lambda turn: turn.say(turn.prompt.upper()), name="shouter", sessions_dir=folder).serve()

Each prompt runs the script in a thread of its own. The ACP SDK takes a second to import, so this uses
the standard library alone, and little of it.
"""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

Json = dict[str, Any]

AUTH_REQUIRED = -32000
NOT_FOUND = -32002
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

MODES = {"default": "Always ask", "auto": "Never ask"}
ROLES = {"user_message_chunk": "user", "agent_message_chunk": "agent"}
PERMISSION_OPTIONS = [
    {"optionId": "allow-once", "name": "Yes", "kind": "allow_once"},
    {"optionId": "allow-with-updates", "name": "Yes, always", "kind": "allow_always"},
    {"optionId": "reject", "name": "No", "kind": "reject_once"},
]


class AgentError(Exception):
    """Answers the request in hand with a JSON-RPC error."""

    def __init__(self, message: str, code: int = INTERNAL_ERROR) -> None:
        super().__init__(message)
        self.code = code


class Cancelled(Exception):
    """Unwinds the script of a turn that the client cancelled."""


class Message(NamedTuple):
    role: str  # "user" or "agent"
    text: str


class Ran(NamedTuple):
    status: int
    output: str


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _new_id() -> str:
    return os.urandom(8).hex()


def _mode_state(mode: str) -> Json:
    choices = [{"value": value, "name": name} for value, name in MODES.items()]
    option = {"id": "mode", "name": "Mode", "category": "mode", "type": "select"}
    return {
        "modes": {"currentModeId": mode, "availableModes": [{"id": k, "name": v} for k, v in MODES.items()]},
        "configOptions": [{**option, "currentValue": mode, "options": choices}],
    }


class Wire:
    """JSON-RPC lines on standard output, from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.awaited: dict[str, Callable[[Json], None]] = {}

    def write(self, line: str) -> None:
        with self._lock:
            print(line, flush=True)

    def send(self, **message: object) -> None:
        self.write(json.dumps({"jsonrpc": "2.0", **message}))

    def request(self, method: str, params: Json, on_result: Callable[[Json], None]) -> None:
        request_id = _new_id()
        self.awaited[request_id] = on_result
        self.send(id=request_id, method=method, params=params)


class Session:
    """One conversation. Its updates are appended to a file, so that it survives kill -9.

    As with Claude Code, it cannot be loaded or forked before its first prompt.
    """

    def __init__(self, file: Path, cwd: Path, mode: str, *, is_fork: bool) -> None:
        self.id = file.stem
        self.file = file
        self.cwd = cwd
        self.mode = mode
        self.is_fork = is_fork
        self.turn: Turn | None = None
        self.commands: set[int] = set()

    def save(self, *updates: Json) -> None:
        with self.file.open("a", encoding="utf-8") as file:
            file.write("".join(json.dumps(update) + "\n" for update in updates))

    def updates(self) -> list[Json]:
        if not self.file.exists():
            return []
        # What follows the last line break is a write in progress.
        return [json.loads(line) for line in self.file.read_text(encoding="utf-8").split("\n")[:-1]]

    def kill_commands(self) -> None:
        for group in list(self.commands):
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)


class Turn:
    """What a script knows and can do. Once the client cancels, every action raises `Cancelled`."""

    def __init__(self, wire: Wire, session: Session, prompt: str) -> None:
        self.prompt = prompt
        self.cwd = session.cwd
        self.is_fork = session.is_fork
        self.history = [
            Message(ROLES[update["sessionUpdate"]], update["content"]["text"])
            for update in session.updates()
            if update["sessionUpdate"] in ROLES
        ]
        self.cancelled = threading.Event()
        self._wire = wire
        self._session = session
        # Whatever the script is blocked on arrives here; None means cancelled.
        self._wakeups: SimpleQueue[Any] = SimpleQueue()

    def say(self, text: str) -> None:
        self._update(sessionUpdate="agent_message_chunk", content=_text(text))

    def run(self, command: str, *, ask: bool = True) -> Ran | None:
        """Run a shell command as a tool call. None means that permission was denied."""
        call = self._begin("Bash", ask, kind="execute", title=command, rawInput={"command": command})
        if call is None:
            return None
        ran = self._shell(command)
        status = "failed" if ran.status else "completed"
        self._advance(call, status, content=[{"type": "content", "content": _text(ran.output)}])
        return ran

    def write(self, path: str | Path, text: str, *, ask: bool = True) -> bool:
        """Write a file as a tool call. False means that permission was denied."""
        file = self.cwd / path
        old = file.read_text(encoding="utf-8") if file.exists() else None
        call = self._begin(
            "Write",
            ask,
            kind="edit",
            title=f"Write {path}",
            rawInput={"file_path": str(file), "content": text},
            locations=[{"path": str(file)}],
            content=[{"type": "diff", "path": str(file), "oldText": old, "newText": text}],
        )
        if call is None:
            return False
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        self._advance(call, "completed")
        return True

    def cancel(self) -> None:
        self.cancelled.set()
        self._wakeups.put(None)

    def _update(self, **update: object) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self._session.save(update)
        self._wire.send(method="session/update", params={"sessionId": self._session.id, "update": update})

    def _advance(self, call: str, status: str, **fields: object) -> None:
        self._update(sessionUpdate="tool_call_update", toolCallId=call, status=status, **fields)

    def _begin(self, tool: str, ask: bool, **fields: object) -> str | None:
        """Announce a tool call, and give its id if it may go ahead."""
        call = f"call-{_new_id()}"
        described = {"toolCallId": call, "name": tool, **fields}
        self._update(sessionUpdate="tool_call", status="pending", **described)
        if ask and self._session.mode != "auto" and not self._permitted(described):
            self._advance(call, "failed")
            return None
        self._advance(call, "in_progress")
        return call

    def _permitted(self, call: Json) -> bool:
        params = {"sessionId": self._session.id, "toolCall": call, "options": PERMISSION_OPTIONS}
        self._wire.request("session/request_permission", params, self._wakeups.put)
        chosen = self._wait().get("outcome", {}).get("optionId")
        return any(o["optionId"] == chosen and o["kind"].startswith("allow") for o in PERMISSION_OPTIONS)

    def _shell(self, command: str) -> Ran:
        import subprocess  # Slow to import, and most turns run nothing.

        # A process group of its own, as with real agents: killing the agent leaves the command alive.
        process = subprocess.Popen(
            ["sh", "-c", command],
            cwd=self.cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self._session.commands.add(process.pid)

        def collect() -> None:
            output, _ = process.communicate()
            self._session.commands.discard(process.pid)
            self._wakeups.put(Ran(process.returncode, output))

        threading.Thread(target=collect, daemon=True).start()
        ran: Ran = self._wait()
        return ran

    def _wait(self) -> Any:
        result = self._wakeups.get()
        if result is None:
            raise Cancelled
        return result


class Agent:
    """Serves a script. Remove entries from `methods` to play an agent that lacks them."""

    def __init__(
        self, script: Callable[[Turn], None], *, name: str, sessions_dir: Path, mode: str = "default"
    ) -> None:
        self.wire = Wire()
        self.methods: dict[str, Callable[[Json], Json]] = {
            "initialize": self._initialize,
            "session/new": self._new,
            "session/load": self._load,
            "session/fork": self._fork,
            "session/close": self._close,
            "session/delete": self._delete,
            "session/set_mode": self._set_mode,
            "session/set_config_option": self._set_config_option,
            "session/cancel": self._cancel,
        }
        self._script = script
        self._name = name
        self._sessions_dir = sessions_dir
        self._first_mode = mode
        self._sessions: dict[str, Session] = {}

    def serve(self) -> None:
        """Answer the client until it closes standard input."""
        self._sessions_dir.mkdir(parents=True, exist_ok=True)
        for line in sys.stdin.buffer:
            self.receive(json.loads(line))
        for session_id in list(self._sessions):
            self._close({"sessionId": session_id})

    def receive(self, message: Json) -> None:
        if "method" not in message:
            self.wire.awaited.pop(message["id"])(message.get("result") or {})
            return
        method, params = message["method"], message.get("params", {})
        try:
            if method == "session/prompt":
                self._prompt(message, params)
            elif method in self.methods:
                self._reply(message, result=self.methods[method](params))
            else:
                raise AgentError(f"Method not found: {method}", METHOD_NOT_FOUND)
        except KeyError as missing:
            self._reply(message, error={"code": INVALID_PARAMS, "message": f"{method} needs {missing}"})
        except AgentError as error:
            self._reply(message, error={"code": error.code, "message": str(error)})

    def on_cancelled(self, session: Session) -> None:
        session.kill_commands()

    def _reply(self, request: Json, **outcome: Json) -> None:
        if "id" in request:
            self.wire.send(id=request["id"], **outcome)

    def _initialize(self, params: Json) -> Json:
        extras = [name for name in ("fork", "close", "delete") if f"session/{name}" in self.methods]
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": self._name, "version": "1"},
            "agentCapabilities": {
                "loadSession": "session/load" in self.methods,
                "promptCapabilities": {"image": True},
                "sessionCapabilities": {name: {} for name in extras},
            },
            "authMethods": [],
        }

    def _file(self, session_id: str) -> Path:
        return self._sessions_dir / f"{session_id}.jsonl"

    def _saved(self, params: Json) -> Path:
        session_id = params["sessionId"]
        if not (session_id.isalnum() and self._file(session_id).exists()):
            raise AgentError(f"Session not found: {session_id}", NOT_FOUND)
        return self._file(session_id)

    def _opened(self, params: Json) -> Session:
        if params["sessionId"] not in self._sessions:
            raise AgentError(f"Session not open: {params['sessionId']}", NOT_FOUND)
        return self._sessions[params["sessionId"]]

    def _open(self, file: Path, params: Json, *, is_fork: bool = False) -> Session:
        session = Session(file, Path(params["cwd"]), self._first_mode, is_fork=is_fork)
        self._sessions[session.id] = session
        return session

    def _new(self, params: Json) -> Json:
        session = self._open(self._file(_new_id()), params)
        return {"sessionId": session.id, **_mode_state(session.mode)}

    def _load(self, params: Json) -> Json:
        session = self._open(self._saved(params), params)
        for update in session.updates():
            self.wire.send(method="session/update", params={"sessionId": session.id, "update": update})
        return _mode_state(session.mode)

    def _fork(self, params: Json) -> Json:
        history = self._saved(params).read_bytes()
        fork = self._open(self._file(_new_id()), params, is_fork=True)
        fork.file.write_bytes(history[: history.rfind(b"\n") + 1])
        return {"sessionId": fork.id, **_mode_state(fork.mode)}

    def _close(self, params: Json) -> Json:
        self._cancel(params)
        self._sessions.pop(params["sessionId"]).kill_commands()
        return {}

    def _delete(self, params: Json) -> Json:
        if params["sessionId"] in self._sessions:
            self._close(params)
        else:
            self._saved(params)
        self._file(params["sessionId"]).unlink(missing_ok=True)
        return {}

    def _set_mode(self, params: Json) -> Json:
        if params["modeId"] not in MODES:
            raise AgentError(f"Unknown mode: {params['modeId']}", INVALID_PARAMS)
        self._opened(params).mode = params["modeId"]
        return {}

    def _set_config_option(self, params: Json) -> Json:
        if params["configId"] != "mode":
            raise AgentError(f"Unknown option: {params['configId']}", INVALID_PARAMS)
        self._set_mode({**params, "modeId": params["value"]})
        return {"configOptions": _mode_state(params["value"])["configOptions"]}

    def _cancel(self, params: Json) -> Json:
        if turn := self._opened(params).turn:
            turn.cancel()
        return {}

    def _prompt(self, request: Json, params: Json) -> None:
        session = self._opened(params)
        if session.turn:
            raise AgentError("A turn is already running in this session", INVALID_PARAMS)
        text = "\n".join(block["text"] for block in params["prompt"] if block["type"] == "text")
        session.turn = Turn(self.wire, session, text)
        session.save({"sessionUpdate": "user_message_chunk", "content": _text(text)})
        threading.Thread(target=self._play, args=(request, session, session.turn), daemon=True).start()

    def _play(self, request: Json, session: Session, turn: Turn) -> None:
        outcome: dict[str, Json] = {"result": {"stopReason": "end_turn"}}
        try:
            self._script(turn)
        except Exception as error:  # noqa: BLE001 - a broken script must end its turn, not hang it
            code = error.code if isinstance(error, AgentError) else INTERNAL_ERROR
            outcome = {"error": {"code": code, "message": str(error)}}
        if turn.cancelled.is_set():
            self.on_cancelled(session)
            outcome = {"result": {"stopReason": "cancelled"}}
        session.turn = None
        self._reply(request, **outcome)
