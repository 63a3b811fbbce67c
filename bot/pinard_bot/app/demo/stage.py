"""The demo's folder, environment and repository, and leaving nothing behind."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import yaml

from pinard_bot.app.demo import sample
from pinard_bot.platforms import PLATFORMS
from pinard_core.config.vignoble import Vignoble
from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.supervisor import stopping
from pinard_core.system import processes

SCRIPTED = "scripted"
PLAYER = "you"

_NOT_INHERITED = ("PINARD_", "GIT_", "TMUX", *(name for each in PLATFORMS.values() for name in each.tokens))
# It says where the program is, and names no bus.
_KEPT = "PINARD_NATS_SERVER"
_SECONDS = 60


@contextlib.contextmanager
def vignoble_in(folder: Path | None) -> Iterator[Vignoble]:
    """Make the demo's vignoble in the folder, which is kept, or else in one that is removed."""
    for program in ("git", "tmux"):
        if not shutil.which(program):
            raise ConfigError(f"The demo needs {program}. Install it with apt or brew, then try again.")
    with contextlib.ExitStack() as stack:
        root = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pinard-")), "demo")
        vignoble = Vignoble(root.expanduser().resolve())
        # A copy, since a vignoble keeps the variables that it first reads, and they are not yet cleaned.
        _require_room(Vignoble(vignoble.root))
        vignoble.root.mkdir(parents=True, exist_ok=True)
        yield vignoble


def repository(vignoble: Vignoble) -> Path:
    return vignoble.root / sample.PROJECT


def _require_room(vignoble: Vignoble) -> None:
    project = repository(vignoble)
    ours = (vignoble.config_file, project, vignoble.env_file, vignoble.state, vignoble.logs)
    if taken := [path.name for path in (*ours, vignoble.workspaces(project)) if os.path.lexists(path)]:
        raise UsageError(
            f"{vignoble.root} already has {', '.join(taken)}, which the demo would overwrite or use. "
            "Give --dir a new or empty folder."
        )


@contextlib.asynccontextmanager
async def isolated(vignoble: Vignoble) -> AsyncIterator[None]:
    """What starts inside sees none of the user's bus, chats, git settings or tmux, and ends with it."""
    for name in [name for name in os.environ if name.startswith(_NOT_INHERITED) and name != _KEPT]:
        del os.environ[name]
    # In /tmp, because a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="pinard-", dir="/tmp") as sockets:
        os.environ.update(
            TMUX_TMPDIR=sockets,
            PINARD_CREDENTIALS=os.devnull,
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            # The sample's `python3` is the one that Pinard runs on.
            PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        )
        try:
            yield
        finally:
            try:
                await stopping.down(vignoble)
            finally:
                await _stop_tmux(Path(sockets))


async def _stop_tmux(sockets: Path) -> None:
    for socket in sockets.glob("tmux-*/*"):
        asking = ["tmux", "-S", str(socket), "display-message", "-p", "#{pid}"]
        pid = (await processes.run(asking, env=os.environ, within=_SECONDS)).output.strip()
        if pid.isdecimal() and (server := processes.Process.find(int(pid))):
            await processes.stop_family([server])


async def lay_out(vignoble: Vignoble, agent: str) -> None:
    project = repository(vignoble)
    project.mkdir()
    for name, text in sample.FILES.items():
        (project / name).write_text(text, encoding="utf-8")
    git = Git(project, os.environ)
    await git("init", "--initial-branch", sample.BRANCH)
    await git("config", "user.name", "Pinard demo")
    await git("config", "user.email", "demo@localhost")
    await git("add", "--all")
    await git("commit", "--message", "Split a bill")
    # `{folder}` is one that the agent can write, in a sandbox too.
    command = [sys.executable, "-P", "-m", "pinard_bot.app.demo.scripted", f"{{folder}}/{SCRIPTED}"]
    vigne = {
        "path": sample.PROJECT,
        "default_branch": sample.BRANCH,
        "tests": {"command": sample.TEST_COMMAND},
    }
    config = {"agent": agent, "agents": {SCRIPTED: {"command": command}}, "vignes": {sample.PROJECT: vigne}}
    vignoble.config_file.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")


async def run_tests(vignoble: Vignoble) -> processes.Finished:
    """The sample's own tests, whatever the agent did to them, on a fresh copy of the default branch."""
    with tempfile.TemporaryDirectory(prefix="pinard-") as folder:
        await Git(repository(vignoble), os.environ)("clone", "--branch", sample.BRANCH, ".", folder)
        Path(folder, sample.TEST_FILE).write_text(sample.TESTS, encoding="utf-8")
        return await processes.run(
            sample.TEST_COMMAND.split(),
            env={"PATH": os.environ["PATH"]},
            cwd=Path(folder),
            within=_SECONDS,
            interleave=True,
        )
