"""The command line that runs a program in a sandbox, on either platform."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pinard_core.model.errors import Refused
from pinard_core.sandbox import bubblewrap, home, srt
from pinard_core.sandbox.description import Sandbox

_PROGRAMS = {
    "linux": ("bwrap", "sudo apt install bubblewrap"),
    "darwin": ("srt", "npm install -g @anthropic-ai/sandbox-runtime@0.0.84"),
}


def find(env: Mapping[str, str], platform: str = sys.platform) -> Path:
    name, advice = _PROGRAMS.get(platform, _PROGRAMS["linux"])
    if not (program := shutil.which(name, path=env.get("PATH"))):
        raise Refused(f"There is no program `{name}`. Install it with `{advice}`.")
    return Path(program).absolute()


def confined(sandbox: Sandbox | None, argv: Sequence[str | Path], proxy_port: int = 0) -> list[str]:
    """Wrap `argv`, and ready the sandbox's `own_home`, in which nothing else may be running."""
    if not sandbox:
        return [*map(str, argv)]
    home.furnish(sandbox)
    if sandbox.mounts:
        return bubblewrap.command_line(sandbox, argv)
    return srt.command_line(sandbox, argv, proxy_port)
