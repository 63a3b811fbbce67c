"""Keeping a fork server, the process from which workers are forked."""

import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from pinard_core.agent_side.tool_socket import short_name
from pinard_core.system.processes import Process, stop
from pinard_core.worker import forking

_HOLDER = (sys.executable, "-IS", str(Path(forking.__file__).with_name("pane_holder.py")))


class ForkServer:
    """It ends with this process, so an upgrade, which restarts this one, never leaves old code to fork."""

    def __init__(self, worker: Sequence[str], env: Mapping[str, str], root: Path, folder: Path) -> None:
        """`folder` is for its socket, and no sandbox shows it."""
        self._worker, self._env, self._root = worker, env, root
        self._socket = folder / f"{secrets.token_hex(8)}.sock"
        self.log = folder / "fork-server.log"
        self._process: Process | None = None
        # Nothing is written to this pipe. The server reads its end when this process closes it, or dies.
        self._lifeline: int | None = None

    def holder(self) -> list[str]:
        """The command that gets a worker forked, given a FIFO. It starts the server if none is serving."""
        if not (self._process and self._process.alive and self._socket.exists()):
            self._let_go()
            self._start()
        return [*_HOLDER, str(self._socket)]

    async def close(self) -> None:
        self._let_go()
        if self._process:
            await stop([self._process])

    def _start(self) -> None:
        self._socket.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        theirs, self._lifeline = os.pipe()
        with (
            os.fdopen(theirs) as stdin,
            socket.socket(socket.AF_UNIX) as listener,
            self.log.open("wb") as log,
        ):
            # Listening from here lets holders queue while the server does its imports.
            with short_name(str(self._socket)) as name:
                listener.bind(name)
            self._socket.chmod(0o600)
            listener.listen(socket.SOMAXCONN)
            # Not asyncio's own, which kills its children when the loop closes.
            child = subprocess.Popen(
                [*self._worker, forking.OPTION, str(listener.fileno())],
                cwd=self._root,
                env=self._env,
                stdin=stdin,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                process_group=0,
            )
        threading.Thread(target=child.wait, daemon=True).start()
        self._process = Process.find(child.pid)

    def _let_go(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
        self._lifeline = None
        self._socket.unlink(missing_ok=True)
