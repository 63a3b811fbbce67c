"""The programs that Pinard runs, and their versions."""

import re
import shutil
from dataclasses import dataclass
from functools import partial

from pinard_core.app.doctor.checks import SECONDS, Check
from pinard_core.bus.credentials import outside_url
from pinard_core.bus.server.settings import OwnServer
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.health import Finding, failed, ok, warning
from pinard_core.model.text import headline
from pinard_core.sandbox.environment import worker_environment
from pinard_core.system.processes import Finished, run


@dataclass(frozen=True)
class Program:
    name: str
    flag: str
    oldest: tuple[int, int]
    otherwise: str = ""

    @property
    def fix(self) -> str:
        install = f"`sudo apt install {self.name}` or `brew install {self.name}`"
        return "Install version {}.{} or later, with {}{}.".format(*self.oldest, install, self.otherwise)


GIT = Program("git", "--version", (2, 38))
TMUX = Program("tmux", "-V", (3, 2), ", or set `runtime: process` in vignes.yaml")
NATS = Program("nats-server", "--version", (2, 9))


def checks(vignoble: Vignoble, config: Config | None) -> list[Check]:
    needed = [GIT]
    if not config or any(one.runtime == TMUX.name for one in config.vignes.values() or [config]):
        needed.append(TMUX)
    if not outside_url(vignoble):
        needed.append(NATS)
    return [Check(program.name, partial(_examine, vignoble, program), program.fix) for program in needed]


async def _examine(vignoble: Vignoble, program: Program) -> list[Finding]:
    if program is NATS:
        path = OwnServer(vignoble).command()[0]
    elif not (path := shutil.which(program.name, path=vignoble.env.get("PATH")) or ""):
        return [failed(program.name, "It is not installed.", program.fix)]
    finished = await run([path, program.flag], env=worker_environment(vignoble.env), within=SECONDS)
    return [judge(program, path, finished)]


def judge(program: Program, path: str, finished: Finished) -> Finding:
    said = headline(finished.output or finished.errors, 200)
    if finished.code:
        return failed(program.name, f"{path} exits with status {finished.code}: {said}", program.fix)
    if not (version := re.search(r"(\d+)\.(\d+)[\w.]*", said)):
        return warning(program.name, f"{path} gives no version: {said}", program.fix)
    if (int(version[1]), int(version[2])) < program.oldest:
        return failed(program.name, f"{path} is version {version[0]}, which is too old.", program.fix)
    return ok(program.name, f"Version {version[0]}, at {path}.")
