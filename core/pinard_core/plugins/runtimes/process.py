"""Workers as plain detached processes, for machines with no tmux."""

import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from pinard_core.config.vignoble import Vignoble


class ProcessRuntime:
    def __init__(self, vignoble: Vignoble) -> None:
        self._root = vignoble.root

    async def start(self, argv: Sequence[str], env: Mapping[str, str], output: Path) -> int:
        # Not asyncio's own, which kills its children when the loop closes.
        with output.open("ab") as file:
            child = subprocess.Popen(
                argv,
                cwd=self._root,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        threading.Thread(target=child.wait, daemon=True).start()
        return child.pid

    async def label(self, pid: int, name: str) -> None:
        """A plain process shows no name."""

    async def attach_command(self, pid: int, output: Path) -> list[str]:
        return ["tail", "-n", "200", "-f", str(output)]
