"""What a test command's output says about how many tests ran. No I/O."""

import re
from collections import Counter
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        return ", ".join(f"{number} {word}" for word, number in vars(self).items() if number)


def counts(output: str) -> Counts | None:
    """None if the output has no summary that is known here."""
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
