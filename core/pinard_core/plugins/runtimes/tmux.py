"""Workers in panes of the vignoble's own tmux server.

Two vignobles of one name share that server, so a pane is known by its process and nothing is killed by name.
A pane closes when its worker ends, and the server with its last pane.
"""

import asyncio
import contextlib
import logging
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from libtmux import Server
from libtmux.exc import LibTmuxException

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.system.processes import run
from pinard_core.system.threads import on_own_thread

log = logging.getLogger(__name__)

_SECONDS = 30
_ATTEMPTS = 3
# Read once, as the server starts, so that a spawn pays nothing for it. It knows the names below.
_LOOK = str(Path(__file__).with_name("tmux.conf"))
_CONDUCTORS = "conductor"
_REGISSEUR = "[régisseur]"


class TmuxRuntime:
    def __init__(self, vignoble: Vignoble) -> None:
        program = self.check(os.environ)
        socket = f"pinard-{vignoble.name}"
        self._tmux = [program, "-L", socket, "-f", _LOOK]
        self._server = Server(socket_name=socket, config_file=_LOOK, tmux_bin=program)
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
        shown = ("-s", name, "-n", "vendangeur", "-P", "-F", "#{pane_pid}")
        words = ["new-session", "-d", *shown, *variables, "--", *argv]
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
        rename = ("rename-session", "-t", f"={self._unlabelled.pop(pid)}", "--")
        with _unless_it_fails(name):
            try:
                await self._ask((*rename, _unformatted(name)))
            except PinardError:
                await self._ask((*rename, _unformatted(f"{name}-{pid}")))

    async def seat(self, pid: int, parcelle: str) -> None:
        spare, name = f"={self._unlabelled.pop(pid)}:", parcelle or _REGISSEUR
        with _unless_it_fails(name):
            (window,) = await self._ask(
                ("rename-window", "-t", spare, "--", _unformatted(name)),
                ("set-option", "-w", "-t", spare, "@post", "maitre" if parcelle else "regisseur"),
                ("display-message", "-p", "-t", spare, "#{window_id}"),
            )
            if not parcelle:
                # Before it joins: a maître who came in between would leave a gap in the numbers.
                await self._ask(("move-window", "-d", "-s", window, "-t", f"{spare}0"))
            await self._join_conductors(window, "" if parcelle else "0")

    async def attach_command(self, pid: int, output: Path) -> list[str]:
        for line in await self._ask(("list-panes", "-a", "-F", "#{pane_pid} #{window_id} #{session_name}")):
            found, window, session = line.split(" ", 2)
            if found == str(pid):
                target = f"={session}:{window}" if session == _CONDUCTORS else f"={session}"
                # Without -u, a terminal with no locale gets underscores for the labels.
                return [*self._tmux, "-u", "attach-session", "-t", target]
        raise PinardError("tmux has no pane for that worker. Is TMUX_TMPDIR the same as for `pinard up`?")

    async def _join_conductors(self, window: str, place: str) -> None:
        """The first to come makes the session, and the last to leave ends it, perhaps at this moment."""
        found = ("rename-session", "-t", window, _CONDUCTORS)
        join = ("move-window", "-d", "-s", window, "-t", f"={_CONDUCTORS}:{place}")
        for command in (found, join):
            with contextlib.suppress(PinardError):
                await self._ask(command)
                return
        await self._ask(found)

    async def _ask(self, *commands: Sequence[str]) -> list[str]:
        words = [word for command in commands for word in (";", *map(_literal, command))][1:]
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


def _unformatted(name: str) -> str:
    """tmux reads a new name as a format."""
    return name.replace("#", "##")


@contextlib.contextmanager
def _unless_it_fails(name: str) -> Iterator[None]:
    """A worker does as well without its name."""
    try:
        yield
    except PinardError as error:
        log.warning("Could not name the pane of %s: %s", name, error)
