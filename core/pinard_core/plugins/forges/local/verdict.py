"""Tells tests that failed from tests that never got to run."""

import re

from pinard_core.model.forge import Checks
from pinard_core.plugins.forges.local.records import Run
from pinard_core.sandbox.shell import Outcome

# The shell's statuses for a program that cannot be run, or cannot be found.
_NOT_RUN = (126, 127)
# The last words of make, `python -m`, `uv run` and `poetry run`, which hide that status behind their own.
_NO_RUNNER = re.compile(
    r"make.*: \*\*\* .*Error 12[67]|\S*python[\d.]*: No module named \S+|error: Failed to spawn: .*"
    r"|Command not found: \S+"
)
_LAST_LINES = 2


def judged(run: Run, tests: Outcome) -> Run:
    run = run.but(log=tests.output or f"`{run.command}` ended with status {tests.code}.")
    if not tests.code:
        return run.but(checks=Checks.PASSED)
    return run.but(blocked="setup_failed") if _could_not_run(tests) else run.but(checks=Checks.FAILED)


def _could_not_run(tests: Outcome) -> bool:
    last = tests.output.strip().split("\n")[-_LAST_LINES:]
    # The sandbox's own note names each host once. One that the tests never mention is likely telemetry.
    cut_off = any(tests.output.count(host.partition(":")[0]) > 1 for host in tests.refused)
    return tests.code in _NOT_RUN or cut_off or any(map(_NO_RUNNER.fullmatch, last))
