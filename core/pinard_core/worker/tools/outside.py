"""The `outside` tool: runs one command outside the sandbox, once a person has allowed it."""

import asyncio
import os
import unicodedata
from pathlib import Path

from pinard_core.agent_side.tools import WAIT_SECONDS, Outside
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.text import printable, tail
from pinard_core.system.processes import MARKER, TimedOut, run
from pinard_core.system.service import cancel, first
from pinard_core.worker.permissions.pending import PendingRequests
from pinard_core.worker.permissions.workspace_files import place
from pinard_core.worker.session import prompts
from pinard_core.worker.session.context import Context
from pinard_core.worker.tools.tool_socket import Caller

_WISH = "run a command outside the sandbox"
_RUN_SECONDS = 1800
_MOST_OPEN = 3
_OUTPUT_CHARACTERS = 20_000


class OutsideCommands:
    def __init__(self, context: Context, permissions: PendingRequests) -> None:
        self._context = context
        self._permissions = permissions
        # By command, from its request until the agent has the result.
        self._open: dict[str, asyncio.Task[Result]] = {}

    async def call(self, wanted: Outside, caller: Caller) -> None:
        """Ask for the command, run it and answer. A call with the command of an open one joins that."""
        task = self._open.get(command := wanted.command) or self._begin(command)
        # `asyncio.wait` leaves the task running when it is cancelled.
        await first(asyncio.wait([task]), caller.gone(), asyncio.sleep(WAIT_SECONDS))
        if not task.done():
            await caller.answer(Result(text=prompts.OUTSIDE_LATER))
        elif task.cancelled():
            raise Refused("The turn ended, so the command was withdrawn or stopped.")
        elif await caller.answer(task.result()) and self._open.get(command) is task:
            del self._open[command]

    async def stop(self) -> None:
        """The turn is over: withdraw the requests, and stop the commands."""
        tasks, self._open = list(self._open.values()), {}
        await cancel(*tasks)

    def _begin(self, command: str) -> asyncio.Task[Result]:
        if self._context.session.reads_only:
            raise Refused("You may only read, so nothing runs outside the sandbox.")
        # Arguments arrive redacted, and a person must see exactly what runs.
        if "[redacted]" in command or any(unicodedata.category(char) == "Cf" for char in command):
            raise Refused(
                "A person cannot be shown that command: it holds a secret or an invisible character."
            )
        if self._permissions.denies_outside(command):
            raise Refused("A `deny` pattern refuses that command. Do not try another way to the same end.")
        if sum(not task.done() for task in self._open.values()) >= _MOST_OPEN:
            raise Refused(f"{_MOST_OPEN} commands are waiting or running outside, which is the limit.")
        task = self._open[command] = asyncio.create_task(self._ask_and_run(command))
        return task

    async def _ask_and_run(self, command: str) -> Result:
        try:
            if not (allowed := await self._permissions.ask(_WISH, command)):
                raise Refused(
                    "A person denied it." if allowed is False else "Nobody answered. Nothing was run."
                )
            return Result(text=await self._run(command))
        except PinardError as error:
            return Result.of(error)

    async def _run(self, command: str) -> str:
        # The outer shell stays, and keeps the marker by which an interrupt or a kill finds the command.
        argv = ["/bin/sh", "-c", '/bin/sh -c "$1"; exit', "sh", command]
        workspace = Path(self._context.session.workspace)
        try:
            ran = await run(
                argv, cwd=workspace, env=self._environment(), within=_RUN_SECONDS, interleave=True
            )
            status, output = f"Exit status {ran.code}.", ran.output
        except TimedOut as error:
            status, output = f"It did not finish within {_RUN_SECONDS} s, and was stopped.", error.output
        return f"{status}\n{tail(self._context.redact(printable(output)), _OUTPUT_CHARACTERS)}".strip()

    def _environment(self) -> dict[str, str]:
        """The agent's variables, less any PATH folder that it can write, so `docker` is the real one."""
        assignment, sandbox = self._context.assignment, self._context.assignment.sandbox
        assert sandbox
        writable = [path.resolve() for path in (sandbox.workspace, assignment.folder, *sandbox.write)]
        path = [
            folder
            for folder in os.get_exec_path(assignment.agent_env)
            if Path(folder).is_absolute()
            and not any(spelled.is_relative_to(own) for spelled in place(Path(), folder) for own in writable)
        ]
        return {
            MARKER: str(assignment.folder),
            **assignment.agent_env,
            "PATH": os.pathsep.join(path) or os.defpath,
        }
