"""Running a schedule's shell command."""

from pinard_core.config import agent_mark
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.vignoble import Vignoble
from pinard_core.host.interface import Ran, ShellCommand
from pinard_core.model.names import digest
from pinard_core.sandbox.environment import agent_environment
from pinard_core.sandbox.shell import shell
from pinard_core.system.processes import MARKER, stop_family


async def run_command(vignoble: Vignoble, command: ShellCommand) -> Ran:
    env = agent_environment(vignoble.env, AgentProfile(name="", command=()), command.settings)
    env[MARKER] = _marker(vignoble, command.name)
    # The admin wrote it, so it may run `pinard`.
    env.pop(agent_mark.VARIABLE, None)
    finished = await shell(command.line, vignoble.root, env, command.timeout_seconds)
    return Ran(code=finished.code, output=finished.output)


async def stop_command(vignoble: Vignoble, name: str) -> None:
    await stop_family(marker=_marker(vignoble, name))


def _marker(vignoble: Vignoble, name: str) -> str:
    return digest(f"{vignoble.root} command {name}")
