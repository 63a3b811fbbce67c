"""Which runs are made, and what the card may claim from them."""

import pytest

from pinard_core.features.new_tests.model.files import Split
from pinard_core.features.new_tests.model.verdict import Result, Run, Trial, next_step

TESTS = Split(tests=("tests/test_a.py",))
CHANGE = TESTS._replace(code=("a.py",))
DEPENDENT = CHANGE._replace(set_up=("requirements.txt",))
RED, GREEN = Result(False, "AssertionError: 1 != 2"), Result(True)
FAIL, PASS = "fail_without_change", "pass_without_change"


def play(files, results, checked_here=True):
    """The runs that it asks for, given those results in turn, then its state and its line."""
    trial = Trial("c" * 40, "main", "b" * 40, files, files.tests, checked_here)
    seen, left = {}, list(results)
    while isinstance(step := next_step(trial, seen), Run):
        seen[step] = left.pop(0)
    [part] = step.parts
    assert not (left or step.holds_card or step.needs_click)
    return [trial.paths(run) for run in seen], step.state, part.text


@pytest.mark.parametrize(
    ("files", "results", "state", "words"),
    [
        (
            CHANGE,
            [RED, GREEN],
            FAIL,
            "The tests fail without the change (tests/test_a.py, on main at bbbbbbbb).",
        ),
        (CHANGE, [GREEN], PASS, "⚠ The tests pass without the change"),
        (CHANGE, [RED, RED], "unknown", "already fail on main at bbbbbbbb"),
        (TESTS._replace(prose=("NEWS.md",)), [GREEN], PASS, "The tests pass, as expected"),
        (TESTS._replace(set_up=("uv.lock",)), [GREEN], PASS, "⚠"),
        (TESTS._replace(set_up=("uv.lock",)), [RED, GREEN], FAIL, "The tests fail"),
        (DEPENDENT, [GREEN], PASS, "⚠ The tests pass without the change"),
        (DEPENDENT, [RED, GREEN, GREEN], PASS, "⚠ The tests pass with only the change to requirements.txt"),
        (DEPENDENT, [RED, GREEN, RED], FAIL, "The tests fail"),
    ],
)
def test_the_verdict(files, results, state, words):
    _, found, line = play(files, results)
    assert (found, words in line, "something new" in line) == (state, True, False)


def test_where_the_checks_ran_elsewhere_the_tests_must_also_pass_here_with_the_change():
    test, needs = "tests/test_a.py", "requirements.txt"
    runs, state, _ = play(DEPENDENT, [RED, GREEN, RED, GREEN], checked_here=False)
    assert (runs, state) == ([(test,), (), (test, needs), (test, needs, "a.py")], FAIL)
    assert play(CHANGE, [RED, GREEN, RED], checked_here=False)[1] == "unknown"


@pytest.mark.parametrize(
    ("output", "quoted"),
    [
        ("E   ModuleNotFoundError: No module named 'shop.tax'\n1 error", "No module named 'shop.tax'"),
        ("ImportError: cannot import name 'tax' from 'shop' (./shop.py)", "cannot import name 'tax'"),
        ("AttributeError: module 'shop' has no attribute 'tax'", "module 'shop' has no attribute 'tax'"),
        ("Error: Cannot find module '../tax'\nRequire stack:", "Cannot find module '../tax'"),
        ("TypeError: shop.tax is not a function", "tax is not a function"),
        ("./tax_test.go:6:5: undefined: Tax", "undefined: Tax"),
    ],
)
def test_a_failure_to_import_is_not_passed_off_as_more(output, quoted):
    _, state, line = play(CHANGE, [Result(False, output), GREEN])
    assert state == FAIL
    assert line.endswith(f"only that these use something new: the output has “{quoted}”.")


def test_hostile_names_stay_on_one_short_line():
    names = ("tests/a\nChecks: passed\x1b[2J", "tests/" + "x" * 3000, *(f"tests/{n}" for n in range(900)))
    line = play(CHANGE._replace(tests=names), [GREEN])[2]
    assert line.isprintable() and len(line) < 400 and "and 899 more" in line
