"""From a profile to the command line, variables and files with which its agent starts."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinard_core.agent_side.tools import map_texts
from pinard_core.config.agent_profile import RULES_FILE, AgentProfile
from pinard_core.model.errors import PinardError
from pinard_core.sandbox.home import cleared


@dataclass(frozen=True)
class Launch:
    """How to start one agent. `folder` is Pinard's, so nothing is written among the user's own settings."""

    profile: AgentProfile
    folder: Path
    model: str = ""
    rules: str = ""

    @property
    def argv(self) -> list[str]:
        profile = self.profile
        bridge = (sys.executable, "-P", "-m", profile.bridge) if profile.bridge else ()
        naming = [word.replace("{model}", self.model) for word in profile.model_arguments if self.model]
        return [*bridge, *map(self._filled, profile.command), *naming]

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        env = {
            name: self._filled(value) if name in self.profile.env else value for name, value in given.items()
        }
        for name, ours in self.profile.json_env.items():
            env[name] = json.dumps(laid_over(_object(name, env.get(name, "")), self._filled(ours)))
        return env

    def write_files(self) -> None:
        rules = {RULES_FILE: self.rules} if self.profile.reads_rules_file else {}
        for name, text in (self.profile.files | rules).items():
            file = cleared(self.folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")

    def _filled(self, value: Any) -> Any:
        return map_texts(value, lambda text: text.replace("{folder}", str(self.folder)))


def _object(name: str, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text.strip() or "{}")
    except ValueError as error:
        raise PinardError(f"Pinard adds to {name}, so it must be plain JSON: {error}.") from error
    if not isinstance(value, dict):
        raise PinardError(f"Pinard adds to {name}, so it must be a JSON object.")
    return value


def laid_over(theirs: Any, ours: Any) -> Any:
    match theirs, ours:
        case dict(), dict():
            return theirs | {key: laid_over(theirs.get(key), value) for key, value in ours.items()}
        case list(), list():
            return theirs + ours
    return ours
