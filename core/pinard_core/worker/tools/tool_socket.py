"""A private socket that serves a table of tools, and the ways by which an agent reaches it."""

import asyncio
import contextlib
import json
import os
import shlex
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pinard_core.agent_side import tool_socket
from pinard_core.agent_side.tool_socket import RECEIPT
from pinard_core.agent_side.tools import SERVER, Tools, map_texts
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, UsageError
from pinard_core.model.limits import RateLimit
from pinard_core.model.messages import ToolUse
from pinard_core.model.names import pick
from pinard_core.model.text import Redactor, printable
from pinard_core.worker.session.assignment import Assignment

_RECEIPT_SECONDS = 5


class Caller:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def gone(self) -> None:
        """Until it is answered, a caller has nothing more to say."""
        with contextlib.suppress(OSError):
            await self._reader.read(1)

    async def answer(self, result: Result) -> bool:
        """True once the caller has passed it on to the agent."""
        with contextlib.suppress(OSError, EOFError):
            async with asyncio.timeout(_RECEIPT_SECONDS):
                self._writer.write(result.encode() + b"\n")
                return await self._reader.readexactly(len(RECEIPT)) == RECEIPT
        return False


# It is given the tool's `Arguments`, and answers the caller or raises.
Handler = Callable[[Any, Caller], Awaitable[object]]

_REQUEST_SECONDS = 10
_LAUNCHER = """\
#!/bin/sh
[ "$1" = report ] || {{ echo 'An agent has only `pinard report`.' >&2; exit 2; }}
export {variables}
exec {python} -P -m pinard_core "$@"
"""


class ToolSocket:
    def __init__(
        self, assignment: Assignment, tools: Tools, handlers: Mapping[str, Handler], redact: Redactor
    ) -> None:
        self._path = assignment.socket
        self._launcher = assignment.launcher
        self._tools = tools
        self._handlers = handlers
        self._redact = redact
        self._rates = {
            name: RateLimit(tool.calls_a_minute, f"calls to {name}") for name, tool in tools.items()
        }
        self._server: asyncio.Server | None = None

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        path = os.pathsep.join((str(self._launcher.parent), env.get("PATH") or os.defpath))
        return {**env, "PATH": path, tool_socket.VARIABLE: str(self._path)}

    @property
    def mcp_server(self) -> dict[str, Any]:
        return {
            "name": SERVER,
            "command": sys.executable,
            "args": ["-P", "-m", "pinard_core.agent_side.mcp"],
            "env": [{"name": name, "value": value} for name, value in self._variables.items()],
        }

    @property
    def _variables(self) -> dict[str, str]:
        """Python's are the worker's own: the agent's may lead into the worktree, which it can write."""
        python = {name: os.environ.get(name, "") for name in ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE")}
        return python | {tool_socket.VARIABLE: str(self._path)}

    async def open(self) -> None:
        variables = shlex.join(f"{name}={value}" for name, value in self._variables.items())
        self._launcher.parent.mkdir(exist_ok=True)
        self._launcher.write_text(_LAUNCHER.format(variables=variables, python=shlex.quote(sys.executable)))
        self._launcher.chmod(0o700)
        self._path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        with tool_socket.short_name(str(self._path)) as name:
            listener.bind(name)
        self._path.chmod(0o600)
        self._server = await asyncio.start_unix_server(
            self._serve, sock=listener, limit=tool_socket.CALL_BYTES
        )

    def close(self) -> None:
        if self._server:
            self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller = Caller(reader, writer)
        with contextlib.closing(writer):
            try:
                await self._dispatch(await _request(reader), caller)
            except PinardError as error:
                await caller.answer(Result.of(error))

    async def _dispatch(self, use: ToolUse, caller: Caller) -> None:
        if use.tool == tool_socket.LIST:
            await caller.answer(Result(text=json.dumps([tool.listing for tool in self._tools.values()])))
            return
        tool = self._tools[pick("tool", use.tool, self._tools)]
        # Control characters go first, or one inside a secret would hide it from the redactor.
        arguments = tool.read(map_texts(use.arguments, lambda text: self._redact(printable(text))))
        self._rates[tool.name].count("", time.monotonic())
        await self._handlers[tool.name](arguments, caller)


async def _request(reader: asyncio.StreamReader) -> ToolUse:
    try:
        async with asyncio.timeout(_REQUEST_SECONDS):
            return ToolUse.model_validate_json(await reader.readline())
    except (OSError, ValueError):
        raise UsageError("A call's arguments are a JSON object, in valid Unicode, of up to 1 MB.") from None
