"""One `pi --mode rpc`: commands in, responses and events out, a JSON object a line."""

import json
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pinard_core.agent_side.bridges.turn import Mailbox
from pinard_core.agent_side.bridges.wire import AUTH_REQUIRED, INTERNAL_ERROR, AgentError, Json, new_id

# The title of the dialog in which our extension asks for permission.
GATE = "pinard-permission"
_EXIT_SECONDS = 3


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
            case {"type": _} if events:
                events.put(record)
