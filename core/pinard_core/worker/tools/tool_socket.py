"""A private socket that serves the agent's tools, and the ways by which the agent reaches it."""

import asyncio
import contextlib
import json
import os
import shlex
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from pinard_core.agent_side import tool_socket
from pinard_core.agent_side.tool_socket import RECEIPT
from pinard_core.agent_side.tools import SERVER, WAIT_SECONDS, Arguments, Notify, Progress, map_texts
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Unavailable, UsageError
from pinard_core.model.events import AgentNotified, AgentProgress
from pinard_core.model.limits import RateLimit
from pinard_core.model.messages import ToolUse
from pinard_core.model.names import pick
from pinard_core.model.text import printable
from pinard_core.system.service import retry_forever
from pinard_core.worker.session.context import Context

_RECEIPT_SECONDS = 5


class Caller:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def gone(self) -> None:
        """Return when the caller hangs up. Until it is answered, it has nothing more to say."""
        with contextlib.suppress(OSError):
            await self._reader.read(1)

    async def answer(self, result: Result) -> bool:
        """Send the result, and return whether the caller has passed it on to the agent."""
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
    def __init__(self, context: Context, handlers: Mapping[str, Handler]) -> None:
        """`handlers` are for the tools that other parts of the worker answer."""
        self._context = context
        self._path = context.assignment.socket
        self._launcher = context.assignment.launcher
        self._tools = tools = context.tools
        self._handlers: dict[str, Handler] = {"progress": self._progress, "notify": self._notify, **handlers}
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
        arguments = tool.read(map_texts(use.arguments, lambda text: self._context.redact(printable(text))))
        self._rates[tool.name].count("", time.monotonic())
        await self._handlers.get(tool.name, partial(self._pass_to_daemon, tool.name))(arguments, caller)

    async def _progress(self, report: Progress, caller: Caller) -> None:
        self._context.outbox.emit(AgentProgress(text=" ".join(report.text.split())))
        await caller.answer(Result(text="Noted."))

    async def _notify(self, news: Notify, caller: Caller) -> None:
        self._context.outbox.emit(AgentNotified(text=news.text, priority=news.priority))
        await caller.answer(Result(text="Queued."))

    async def _pass_to_daemon(self, tool: str, arguments: Arguments, caller: Caller) -> None:
        turn = (message := self._context.journal.memory.in_hand) and message.but(message="")
        use = ToolUse(tool=tool, arguments=arguments.model_dump(mode="json"), turn=turn)
        call = partial(self._context.bus.call_daemon, self._context.session.address, use)
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                result = await (retry_forever(call) if self._tools[tool].repeatable else call())
        except TimeoutError:
            raise Unavailable("Pinard's daemon did not answer. Make the same call again.") from None
        await caller.answer(result)


async def _request(reader: asyncio.StreamReader) -> ToolUse:
    try:
        async with asyncio.timeout(_REQUEST_SECONDS):
            return ToolUse.model_validate_json(await reader.readline())
    except (OSError, ValueError):
        raise UsageError("A call's arguments are a JSON object, in valid Unicode, of up to 1 MB.") from None
