"""Answers an ACP client on stdio. Each prompt is played in a thread of its own."""

import json
import os
import shutil
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.turn import Cancelled, Turn
from pinard_core.agent_side.bridges.wire import (
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    NOT_FOUND,
    AgentError,
    Json,
    Wire,
    failure,
    new_id,
)


def bridge_folder() -> Path:
    return Path(os.environ["PINARD_BRIDGE_FOLDER"])


class Server:
    """An agent overrides `play`, and the `on_` methods that it needs."""

    takes_images = True

    def __init__(self, name: str, sessions_dir: Path) -> None:
        self.wire = Wire()
        self.methods: dict[str, Callable[[Json], Json]] = {
            "initialize": self._initialize,
            "session/new": self._new,
            "session/load": self._load,
            "session/fork": self._fork,
            "session/close": self._close,
            "session/delete": self._delete,
            "session/cancel": self._cancel,
        }
        self._name = name
        self._sessions_dir = sessions_dir
        self._sessions: dict[str, Session] = {}
        self._turns: dict[str, Turn] = {}

    def play(self, turn: Turn) -> None:
        raise NotImplementedError

    def on_opened(self, session: Session) -> Json:
        """What to add to the answer."""
        return {}

    def on_prompted(self, turn: Turn) -> None:
        """Before the client's next message is read."""

    def on_cancelled(self, session: Session) -> None:
        session.kill_commands()

    def on_closed(self, session: Session) -> None:
        session.kill_commands()

    def serve(self) -> None:
        """Answer the client until it closes standard input."""
        self._sessions_dir.mkdir(parents=True, exist_ok=True)
        for line in sys.stdin.buffer:
            self.receive(json.loads(line))
        for session_id in list(self._sessions):
            self._close({"sessionId": session_id})

    def receive(self, message: Json) -> None:
        if "method" not in message:
            # A client's complaint about a line that it could not read answers no request.
            if on_result := self.wire.awaited.pop(message["id"], None):
                on_result(message.get("result") or {})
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
        except (AgentError, OSError) as error:
            self._reply(message, error=failure(error))

    def opened(self, params: Json) -> Session:
        if params["sessionId"] not in self._sessions:
            raise AgentError(f"Session not open: {params['sessionId']}", NOT_FOUND)
        return self._sessions[params["sessionId"]]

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
                "promptCapabilities": {"image": self.takes_images},
                "sessionCapabilities": {name: {} for name in extras},
            },
            "authMethods": [],
        }

    def _file(self, session_id: str) -> Path:
        return self._sessions_dir / f"{session_id}.jsonl"

    def _saved(self, params: Json) -> Session:
        session_id = params["sessionId"]
        if not (session_id.isalnum() and self._file(session_id).exists()):
            raise AgentError(f"Session not found: {session_id}", NOT_FOUND)
        return Session(self._file(session_id), {"cwd": "", **params})

    def _open(self, session: Session) -> Json:
        answer = self.on_opened(session)
        self._sessions[session.id] = session
        return answer

    def _new(self, params: Json) -> Json:
        session = Session(self._file(new_id()), params)
        return {"sessionId": session.id, **self._open(session)}

    def _load(self, params: Json) -> Json:
        session = self._saved(params)
        session.recover()
        answer = self._open(session)
        for update in session.updates():
            self.wire.update(session.id, update)
        return answer

    def _fork(self, params: Json) -> Json:
        saved = self._saved(params)
        fork = Session(self._file(new_id()), params, self._sessions.get(saved.id, saved))
        fork.save(*saved.updates())
        return {"sessionId": fork.id, **self._open(fork)}

    def _close(self, params: Json) -> Json:
        self._cancel(params)
        self.on_closed(self._sessions.pop(params["sessionId"]))
        return {}

    def _delete(self, params: Json) -> Json:
        session = self._sessions.get(params["sessionId"]) or self._saved(params)
        if session.id in self._sessions:
            self._close(params)
        session.file.unlink(missing_ok=True)
        shutil.rmtree(session.folder, ignore_errors=True)
        return {}

    def _cancel(self, params: Json) -> Json:
        if turn := self._turns.get(self.opened(params).id):
            turn.cancel()
        return {}

    def _prompt(self, request: Json, params: Json) -> None:
        session = self.opened(params)
        if session.id in self._turns:
            raise AgentError("A turn is already running in this session", INVALID_PARAMS)
        self._turns[session.id] = turn = Turn(self.wire, session, params["prompt"])
        self.on_prompted(turn)
        threading.Thread(target=self._play, args=(request, turn), daemon=True).start()

    def _play(self, request: Json, turn: Turn) -> None:
        outcome: dict[str, Json] = {"result": turn.result}
        try:
            self.play(turn)
        except (Exception, Cancelled) as error:  # noqa: BLE001 - a broken agent must end its turn, not hang it
            outcome = {"error": failure(error)}
        if turn.cancelled.is_set():
            self.on_cancelled(turn.session)
            outcome = {"result": turn.result | {"stopReason": "cancelled"}}
        del self._turns[turn.session.id]
        self._reply(request, **outcome)
