"""One conversation, as the client sees it."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

from pinard_core.agent_side.bridges.wire import Json, text_of


class Session:
    """Its updates are appended to a file, so that it survives kill -9.

    It cannot be loaded or forked before its first prompt.
    """

    def __init__(self, file: Path, params: Json, parent: "Session | None" = None) -> None:
        self.id = file.stem
        self.file = file
        self.cwd = Path(params["cwd"])
        self.parent = parent
        rules = text_of(params.get("systemPrompt", {}).get("content", []))
        self.rules: str = rules or (parent.rules if parent else "")
        self.mcp_servers: list[Json] = params.get("mcpServers", [])
        self.read_only = bool(params.get("_meta", {}).get("readOnly"))
        self.asks = True
        self.commands: set[int] = set()

    @property
    def folder(self) -> Path:
        """For what the agent itself keeps of this conversation."""
        return self.file.with_suffix("")

    def save(self, *updates: Json) -> None:
        with self.file.open("a", encoding="utf-8") as file:
            file.write("".join(json.dumps(update) + "\n" for update in updates))

    def updates(self) -> list[Json]:
        if not self.file.exists():
            return []
        # What follows the last line break is a write in progress.
        return [json.loads(line) for line in self.file.read_text(encoding="utf-8").split("\n")[:-1]]

    def recover(self) -> None:
        """Drop a write that a crash cut short, which the next one would otherwise join."""
        os.truncate(self.file, self.file.read_bytes().rfind(b"\n") + 1)

    def kill_commands(self) -> None:
        for group in list(self.commands):
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
