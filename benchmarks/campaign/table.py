"""A round's processes, as the process table has them."""

import contextlib
import os
from pathlib import Path

import psutil

_ROLES = {
    "pinard_core.app.daemon": "daemon",
    "pinard_bot": "bot",
    "pinard_notifiers.desktop": "desktop",
    "pinard_core.worker": "worker",
    "pinard-pane": "pane",
    "host": "host",
    "up": "supervisor",
}
_PROGRAMS = {"nats-server": "bus", "tmux: server": "tmux"}


def processes(folder: Path) -> list[tuple[str, psutil.Process]]:
    """Each with its role, oldest first. All that a round starts, and nothing else, has its HOME in there."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            home = process.environ().get("HOME", "")
            if home.startswith(f"{folder}/") and process.status() != psutil.STATUS_ZOMBIE:
                found.append((_role(process), process))
    return sorted(found, key=lambda each: each[1].create_time())


def kill_all(folder: Path) -> None:
    """All are stopped before any is killed, so that none sees another die."""
    while running := processes(folder):
        for deed in (psutil.Process.suspend, psutil.Process.kill):
            for _, process in running:
                with contextlib.suppress(psutil.NoSuchProcess):
                    deed(process)


def _kind_of_worker(process: psutil.Process) -> str:
    """Forks have their server's command line. Each leads a session, and a spare's pid is in a file."""
    with contextlib.suppress(ProcessLookupError):
        if os.getsid(process.pid) != process.pid:
            return "fork server"
    for file in Path(process.cwd()).glob(".state/spares/*/*.pid"):
        with contextlib.suppress(FileNotFoundError):
            if file.read_text() == str(process.pid):
                return "spare"
    return "worker"


def _role(process: psutil.Process) -> str:
    argv = process.cmdline()
    role = _PROGRAMS.get(process.name()) or next(filter(None, map(_ROLES.get, argv)), "")
    if role == "worker":
        return _kind_of_worker(process)
    if not role and any(word.endswith("campaign/agent.py") for word in argv):
        if process.name() == "bwrap":
            return "sandbox"
        return argv[-1] if argv[-1] in ("conductor", "reviewer") else "agent"
    return role or " ".join(argv)
