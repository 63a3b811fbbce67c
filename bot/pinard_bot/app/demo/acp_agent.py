"""A toolkit for scripted agents that speak the Agent Client Protocol on stdio.

    Agent(lambda turn: turn.say(turn.prompt.upper()), name="shouter", sessions_dir=folder).serve()

Each prompt runs the script in a thread of its own.
"""

from collections.abc import Callable
from pathlib import Path

from pinard_core.agent_side.bridges.server import Server
from pinard_core.agent_side.bridges.session import Session
from pinard_core.agent_side.bridges.turn import Cancelled, Turn
from pinard_core.agent_side.bridges.wire import AUTH_REQUIRED, INVALID_PARAMS, AgentError, Json

__all__ = ["AUTH_REQUIRED", "Agent", "AgentError", "Cancelled", "Turn"]

MODES = {"default": "Always ask", "auto": "Never ask"}


def _enter(session: Session, mode: str) -> Json:
    if mode not in MODES:
        raise AgentError(f"Unknown mode: {mode}", INVALID_PARAMS)
    session.asks = mode != "auto"
    choices = [{"value": value, "name": name} for value, name in MODES.items()]
    option = {"id": "mode", "name": "Mode", "category": "mode", "type": "select"}
    return {
        "modes": {"currentModeId": mode, "availableModes": [{"id": k, "name": v} for k, v in MODES.items()]},
        "configOptions": [{**option, "currentValue": mode, "options": choices}],
    }


class Agent(Server):
    """Serves a script. Remove entries from `methods` to play an agent that lacks them."""

    def __init__(
        self, script: Callable[[Turn], None], *, name: str, sessions_dir: Path, mode: str = "default"
    ) -> None:
        super().__init__(name, sessions_dir)
        self.methods["session/set_mode"] = self._set_mode
        self.methods["session/set_config_option"] = self._set_config_option
        self._script = script
        self._first_mode = mode

    def on_opened(self, session: Session) -> Json:
        return _enter(session, self._first_mode)

    def on_prompted(self, turn: Turn) -> None:
        turn.accept()

    def play(self, turn: Turn) -> None:
        self._script(turn)

    def _set_mode(self, params: Json) -> Json:
        _enter(self.opened(params), params["modeId"])
        return {}

    def _set_config_option(self, params: Json) -> Json:
        if params["configId"] != "mode":
            raise AgentError(f"Unknown option: {params['configId']}", INVALID_PARAMS)
        return {"configOptions": _enter(self.opened(params), params["value"])["configOptions"]}
