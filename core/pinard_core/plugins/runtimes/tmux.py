"""Workers in panes of the vignoble's own tmux server.

Two vignobles of one name share that server, so a pane is known by its process and nothing is killed by name.
A pane closes when its worker ends, and the server with its last pane.
"""

import asyncio
import logging
import os
import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from libtmux import Server
from libtmux.exc import LibTmuxException

from pinard_core.config.vignoble import Vignoble
from pinard_core.host.threads import on_own_thread
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.processes import run

log = logging.getLogger(__name__)

_SECONDS = 30
_ATTEMPTS = 3


class TmuxRuntime:
    def __init__(self, vignoble: Vignoble) -> None:
        program = self.check(os.environ)
        socket = f"pinard-{vignoble.name}"
        self._tmux = [program, "-L", socket, "-f", os.devnull]
        self._server = Server(socket_name=socket, config_file=os.devnull, tmux_bin=program)
        self._root = vignoble.root
        self._unlabelled: dict[int, str] = {}

    @staticmethod
    def check(env: Mapping[str, str]) -> str:
        if not (program := shutil.which("tmux", path=env.get("PATH"))):
            raise ConfigError("tmux is not installed. Install it, or set `runtime: process` in vignes.yaml.")
        return program

    async def start(self, argv: Sequence[str], env: Mapping[str, str], output: Path) -> int:
        name = f"spare-{secrets.token_hex(4)}"
        variables = [word for key, value in env.items() for word in ("-e", f"{key}={value}")]
        words = ["new-session", "-d", "-s", name, "-P", "-F", "#{pane_pid}", *variables, "--", *argv]
        # Not through libtmux: this call may start the server, which would keep our secrets as its variables.
        clean = {**env, "TMUX_TMPDIR": os.environ.get("TMUX_TMPDIR", "")}
        for _ in range(_ATTEMPTS):
            finished = await run(
                [*self._tmux, *map(_literal, words)], env=clean, within=_SECONDS, cwd=self._root
            )
            if finished.output.strip().isdecimal():
                self._unlabelled[pid := int(finished.output)] = name
                return pid
            # Otherwise it may have met a server that was just closing.
        raise PinardError(
            f"tmux (3.2 or later is needed) could not start a worker: {finished.errors.strip()}"
        )

    async def label(self, pid: int, name: str) -> None:
        rename = ("rename-session", "-t", f"={self._unlabelled.pop(pid)}")
        try:
            try:
                await self._ask(*rename, name)
            except PinardError:
                await self._ask(*rename, f"{name}-{pid}")
        except PinardError as error:
            # The worker does as well without its name.
            log.warning("Could not name the pane of %s: %s", name, error)

    async def attach_command(self, pid: int, output: Path) -> list[str]:
        for line in await self._ask("list-panes", "-a", "-F", "#{pane_pid} #{session_name}"):
            if line.startswith(f"{pid} "):
                return [*self._tmux, "attach-session", "-t", f"={line.partition(' ')[2]}"]
        raise PinardError("tmux has no pane for that worker. Is TMUX_TMPDIR the same as for `pinard up`?")

    async def _ask(self, *words: str) -> list[str]:
        try:
            async with asyncio.timeout(_SECONDS):
                answer = await on_own_thread(lambda: self._server.cmd(*words))
        except (TimeoutError, LibTmuxException) as error:
            raise PinardError(f"tmux did not answer `{words[0]}`.") from error
        if answer.returncode:
            raise PinardError(f"tmux {words[0]} failed: {' '.join(answer.stderr)}")
        return answer.stdout


def _literal(word: str) -> str:
    """tmux ends a command at a word that ends with a semicolon."""
    return f"{word[:-1]}\\;" if word.endswith(";") else word
