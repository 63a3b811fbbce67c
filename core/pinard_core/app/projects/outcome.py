"""What one try at a project's set-up and tests came to, which try is best, and how to say it. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pinard_core.app.projects.results import Counts, counts, lacks_something
from pinard_core.model.text import tail

# Worst first.
Verdict = Literal["setup_failed", "no_tests", "not_run", "other_code", "timed_out", "failing", "passed"]
# The shell's statuses for a program that cannot be run, or is not there.
_NOT_A_PROGRAM = (126, 127)


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    post_create: tuple[str, ...] = ()
    tests: str = ""
    # The last command that ran, and what it printed.
    command: str = ""
    output: str = ""
    # The hosts that it used, and those that it was refused.
    reached: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    # What the tests left behind that git does not ignore.
    ignore: tuple[str, ...] = ()

    @property
    def counts(self) -> Counts:
        return counts(self.output) or Counts()

    @property
    def usable(self) -> bool:
        """Whether its test command can serve as the project's checks."""
        return self.verdict in ("passed", "failing", "timed_out")

    @property
    def rank(self) -> tuple[int, int]:
        return get_args(Verdict).index(self.verdict), self.counts.passed if self.verdict == "failing" else 0

    @property
    def setup_suffices(self) -> bool:
        """Whether another set-up would do no better."""
        if self.verdict == "failing":
            return not lacks_something(self.output)
        return self.verdict in ("passed", "timed_out", "no_tests")

    @property
    def final(self) -> bool:
        """Whether another test command would do no better either."""
        return self.usable and self.setup_suffices and (self.verdict != "failing" or self.counts.passed > 0)


def judge_tests(code: int, output: str, timed_out: bool) -> Verdict:
    found = counts(output)
    if timed_out:
        return "timed_out"
    if code and not (found and found.passed) and (code in _NOT_A_PROGRAM or lacks_something(output)):
        return "not_run"
    if found == Counts() and "error" not in output.lower():
        return "no_tests"
    return "failing" if code else "passed"


def best_command(tried: Sequence[Outcome]) -> Outcome:
    """Of the test commands that followed one set-up.

    One that fails before any test is counted, as a linter does, is no better than one that lacks something.
    """
    if any(one.verdict == "not_run" for one in tried):
        tried = [one for one in tried if one.verdict != "failing" or one.counts != Counts()]
    return max(tried, key=lambda one: one.rank)


def summary(outcome: Outcome) -> str:
    command = f"`{outcome.command}`"
    numbers = f" ({outcome.counts})" if str(outcome.counts) else ""
    return {
        "setup_failed": f"The set-up failed, at {command}.",
        "no_tests": "No tests were found, so there are no checks.",
        "not_run": f"The set-up works, and {command} could not run the tests.",
        "other_code": f"{command} does not test the workspace's own code.",
        "timed_out": f"The set-up works, and {command} had not finished when the time was up.",
        "failing": f"The tests ran, and some already fail{numbers}."
        if outcome.counts.passed or outcome.counts.failed
        else f"The set-up works, and {command} already fails.",
        "passed": f"The tests ran, and pass{numbers}.",
    }[outcome.verdict]


def evidence(outcome: Outcome) -> str:
    """The end of the output, where a person needs it."""
    if outcome.verdict in ("passed", "no_tests"):
        return ""
    lines = tail(outcome.output.strip(), 3000).splitlines()[-25:]
    return "\n".join(f"  | {line}" for line in lines)
