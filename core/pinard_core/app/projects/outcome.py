"""One try at a project's set-up and tests: what its output counts, which try is best, and how to say it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pinard_core.model.text import tail

# A summary line of pytest, Jest, Vitest, Cargo, Mocha, AVA, Gradle or tape, with its counts before its words.
_SUMMARY = re.compile(
    r"(?m)^[=\s✔✘]*(?:Tests:?\s+|test result: \w+\. )?"
    r"\d+ (?:tests? )?(?:passed|passing|failed|failing|skipped|pending|errors?\b(?= in|,)|completed).*"
)
_WORDS = {
    "passed": r"passed|passing",
    "failed": r"failed|failing",
    "skipped": r"skipped|pending|ignored",
}
_NO_TESTS = re.compile(r"(?i)no tests ran|no tests? (files )?found|No tests to run|:test NO-SOURCE")
_SOMETHING_MISSING = re.compile(
    r"ModuleNotFoundError|No module named|ImportError|fixture '.*' not found|unrecognized arguments"
    r"|errors? during collection|Cannot find (module|package)|ERR_MODULE_NOT_FOUND|(command|:) not found"
    r"|\] Error 127"
    r"|Could not (resolve|install|find or load)|could not be resolved|UnknownHostException|Unable to tunnel"
)
# Worst first.
Verdict = Literal["setup_failed", "no_tests", "not_run", "other_code", "timed_out", "failing", "passed"]
# The shell's statuses for a program that cannot be run, or is not there.
_NOT_A_PROGRAM = (126, 127)


@dataclass(frozen=True)
class Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        return ", ".join(f"{number} {word}" for word, number in vars(self).items() if number)


def counts(output: str) -> Counts | None:
    """How many tests passed, failed and were skipped. None if the output has no known summary."""
    if ran := re.findall(r"(?m)^Ran (\d+) tests? in .*\s+(?:OK|FAILED|NO TESTS RAN)(.*)", output):
        failed = _sum(r"(?<!expected )(?:failures|errors)=(\d+)", ran[-1][1])
        return _of_total(int(ran[-1][0]), failed, _sum(r"skipped=(\d+)", ran[-1][1]))
    if maven := re.findall(r"(?m)Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)$", output):
        total, failures, errors, skipped = (sum(map(int, column)) for column in zip(*maven, strict=True))
        return _of_total(total, failures + errors, skipped)
    if go := re.findall(r"(?m)^--- (PASS|FAIL|SKIP): ", output):
        return Counts(go.count("PASS"), go.count("FAIL"), go.count("SKIP"))
    if tap := re.findall(r"(?m)^[#ℹ] (pass|fail|skipped) +(\d+)$", output):
        found = Counter[str]()
        for word, number in tap:
            found[word] += int(number)
        return Counts(found["pass"], found["fail"], found["skipped"])
    if lines := "\n".join(_SUMMARY.findall(output)):
        passed, failed, skipped = (
            _sum(rf"(\d+) (?:tests? )?(?:{words})", lines) for words in _WORDS.values()
        )
        if total := _sum(r"(\d+) tests? completed", lines):
            return _of_total(total, failed, skipped)
        return Counts(passed, failed, skipped)
    return Counts() if _NO_TESTS.search(output) and "BUILD FAILED" not in output else None


def lacks_something(output: str) -> bool:
    """Whether a failure looks like the environment's, such as a module or a program that is not there."""
    return bool(_SOMETHING_MISSING.search(output))


def _of_total(total: int, failed: int, skipped: int) -> Counts:
    return Counts(max(total - failed - skipped, 0), failed, skipped)


def _sum(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text)))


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
