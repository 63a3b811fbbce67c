"""Running a shell command from vignes.yaml, confined or not."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pinard_core.config import agent_mark
from pinard_core.config.sandbox import refusal
from pinard_core.model.text import Redactor, printable, secrets_in
from pinard_core.sandbox.description import Sandbox
from pinard_core.sandbox.online import online
from pinard_core.sandbox.proxy import Proxy
from pinard_core.sandbox.toolchains import in_project
from pinard_core.system.processes import TimedOut, run


@dataclass(frozen=True)
class Outcome:
    code: int
    # Its end, fit to be shown.
    output: str
    timed_out: bool = False
    # The hosts that it asked for from a sandbox.
    reached: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()


async def shell(
    command: str, path: Path, env: Mapping[str, str], within: float, sandbox: Sandbox | None = None
) -> Outcome:
    """Run it in that folder. A time-out is a failure."""
    proxy, timed_out = Proxy(sandbox.hosts if sandbox else (), env), False
    argv = agent_mark.marked(["/bin/sh", "-c", command], env)
    async with online(sandbox, proxy, argv, in_project(env, path)) as start:
        try:
            finished = await run(
                start.argv, cwd=path, env=start.env, inherit=start.descriptors, within=within, interleave=True
            )
            code, output = finished.code, finished.output
        except TimedOut as error:
            code, timed_out = 1, True
            output = f"{error.output}\n`{command}` did not finish within {within:g} s, and was stopped."
    reached, refused = tuple(sorted(proxy.reached)), tuple(sorted(proxy.refused))
    if code and refused:
        output += f"\n{refusal(refused)}"
    return Outcome(code, Redactor(secrets_in(env))(printable(output)), timed_out, reached, refused)
