"""Run as a module, with Aider's command line, this becomes the bridge, on Aider's Python."""

import os
import sys
from pathlib import Path

# It takes this package alone from Pinard's environment, whose libraries would clash with Aider's.
_START = """\
import sys
sys.path[:] = filter(None, sys.path)  # The worktree's modules must not hide Aider's.
import importlib.machinery, importlib.util
spec = importlib.machinery.PathFinder.find_spec("pinard_core", [sys.argv[1]])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
from pinard_core.agent_side.bridges.aider.bridge import AiderBridge
AiderBridge(sys.argv[2:]).serve()
"""


def interpreter(program: Path) -> list[str]:
    """The Python that the script names, or the one beside it: long paths get a shell's first line."""
    with program.open(errors="replace") as script:
        first = script.readline()
    if first.startswith("#!") and "python" in first:
        return first[2:].split()
    if (beside := program.resolve().with_name("python")).exists():
        return [str(beside)]
    sys.exit(
        f"Could not tell which Python runs {program}. "
        "Set `agents.aider.command` to the `aider` in the bin folder of Aider's own environment."
    )


if __name__ == "__main__":
    python = interpreter(Path(sys.argv[1]))
    os.execvp(python[0], [*python, "-c", _START, str(Path(__file__).parents[4]), *sys.argv[2:]])
