"""Decides which run to make next, and what the runs show."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from pinard_core.features.merges.model.flags import masked
from pinard_core.features.new_tests.model.files import Split
from pinard_core.model.cards import Part
from pinard_core.model.forge import Evidence, Note
from pinard_core.model.text import clip, first_few, printable

RUNNING, NONE, UNKNOWN = "running", "none", "unknown"
FAIL, PASS = "fail_without_change", "pass_without_change"

_FILES_NOTED = 20
_FILES_SHOWN = 3
# How Python, JavaScript, TypeScript, Go, Rust, Java and Ruby say that a module or a name is not there.
_MISSING = re.compile(
    r"No module named \S+|cannot import name \S+|module \S+ has no attribute \S+|name \S+ is not defined"
    r"|Cannot find (?:module|package) \S+|Failed to resolve import \S+|does not provide an export named \S+"
    r"|Named export \S+ not found|\b\w{1,80}\)? is not a (?:function|constructor)|has no exported member \S+"
    r"|\bundefined: \S+|unresolved import \S+|cannot find (?:symbol|function \S+)|uninitialized constant \S+"
)


class Run(Enum):
    """What of the change is added to the base for a run of the tests."""

    TESTS = auto()
    NOTHING = auto()
    TESTS_AND_SET_UP = auto()
    EVERYTHING = auto()


class Result(NamedTuple):
    passed: bool
    output: str = ""


class Trial(NamedTuple):
    """One commit whose tests are tried without the rest of it."""

    commit: str
    target: str
    base: str
    files: Split
    # The test files that have new contents.
    written: tuple[str, ...]
    # Whether its checks are this same command, run here. Its card then proves that they pass with the change.
    checked_here: bool

    def paths(self, run: Run) -> tuple[str, ...]:
        """The changed files that this run gets."""
        tests, set_up, code, prose = self.files
        return {
            Run.NOTHING: (),
            Run.TESTS: tests,
            Run.TESTS_AND_SET_UP: tests + set_up,
            Run.EVERYTHING: tests + set_up + code + prose,
        }[run]


def next_step(trial: Trial, results: Mapping[Run, Result]) -> Run | Evidence:
    """The run that is needed next or, once these results are enough, the verdict."""
    files, where = trial.files, _where(trial)
    if not (first := results.get(Run.TESTS)):
        return Run.TESTS
    if first.passed:
        if not (files.code or files.set_up):
            return _said(
                trial.commit, PASS, f"The tests pass, as expected of a change to tests alone {where}."
            )
        return _said(
            trial.commit, PASS, f"⚠ The tests pass without the change, so these may not test it {where}."
        )

    if not (base := results.get(Run.NOTHING)):
        return Run.NOTHING
    if not base.passed:
        return unknown(trial.commit, f"The tests already fail on {trial.target} at {trial.base[:8]}.")

    # A test that only lacked a new dependency says nothing about the code.
    if files.set_up and files.code:
        if not (first := results.get(Run.TESTS_AND_SET_UP)):
            return Run.TESTS_AND_SET_UP
        if first.passed:
            text = f"⚠ The tests pass with only the change to {_listed(files.set_up)}"
            return _said(trial.commit, PASS, f"{text}, so these may not test the rest {where}.")

    # A forge's CI may have a service or a secret that is lacking here.
    if not trial.checked_here:
        if not (whole := results.get(Run.EVERYTHING)):
            return Run.EVERYTHING
        if not whole.passed:
            return unknown(trial.commit, "On Pinard's machine, the tests fail with the change too.")
    return _said(trial.commit, FAIL, f"The tests fail without the change {where}.{_caveat(first.output)}")


def beside_tests(evidence: Evidence, trial: Trial) -> Evidence:
    """The verdict, with a note of it for each of the first test files."""
    part = evidence.parts[0]
    note = Note(
        path="", label=part.label, text=part.text, tone="attention" if "⚠" in part.text else "neutral"
    )
    return evidence.but(notes=tuple(note.but(path=masked(path)) for path in trial.written[:_FILES_NOTED]))


def running(trial: Trial) -> Evidence:
    return _said(trial.commit, RUNNING, f"Running them without the change {_where(trial)}.")


def unknown(commit: str, reason: str) -> Evidence:
    return _said(commit, UNKNOWN, f"Could not tell whether they test the change. {reason}")


def _caveat(output: str) -> str:
    if not (missing := _MISSING.search(output)):
        return ""
    return f" That may show only that these use something new: the output has “{clip(missing[0], 120)}”."


def _where(trial: Trial) -> str:
    return f"({_listed(trial.written)}, on {trial.target} at {trial.base[:8]})"


def _listed(paths: tuple[str, ...]) -> str:
    return ", ".join(clip(masked(path), 120) for path in first_few(paths, _FILES_SHOWN))


def _said(commit: str, state: str, text: str) -> Evidence:
    # The agent chose the files' names, and could start a line of its own with one.
    line = " ".join(printable(masked(text)).split())
    return Evidence(commit=commit, state=state, parts=(Part(label="New tests", text=line),))
