import pytest

from pinard_core.app.projects.outcome import Counts, Outcome, best_command, counts, judge_tests


@pytest.mark.parametrize(
    ("output", "numbers"),
    [
        ("..s\n1 failed, 20 passed, 3 skipped, 1 xfailed in 0.1s", (20, 1, 3)),
        ("=== 7 passed in 0.1s ===", (7, 0, 0)),
        ("Ran 9 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=2)", (5, 2, 2)),
        ("Test Suites: 2 passed, 2 total\nTests:       1 skipped, 8 passed, 9 total", (8, 0, 1)),
        (" Test Files  2 passed (2)\n      Tests  1 failed | 22 passed (23)", (22, 1, 0)),
        ("  12 passing (9ms)\n  1 pending\n  2 failing", (12, 2, 1)),
        ("# tests 4\n# pass  3\n# fail  1", (3, 1, 0)),
        ("test result: ok. 2 passed; 0 failed; 1 ignored;\ntest result: ok. 1 passed; 0 failed;", (3, 0, 1)),
        (
            "Tests run: 3, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 0 s\n"
            "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1\n",
            (2, 0, 1),
        ),
        ("--- FAIL: TestA (0.00s)\nFAIL", (0, 1, 0)),
        ("5 tests completed, 1 failed", (4, 1, 0)),
    ],
)
def test_each_runners_summary_is_read(output, numbers):
    assert counts(output) == Counts(*numbers)


@pytest.mark.parametrize(
    ("code", "output", "verdict"),
    [
        (0, "ok  \texample/shop\t0.1s", "passed"),
        (1, "1 failed in 0.1s", "failing"),
        (2, "make: *** [test] Error 1", "failing"),
        (1, "ModuleNotFoundError\n1 failed, 9 passed in 0.1s", "failing"),
        (2, "ModuleNotFoundError\n1 error in 0.1s", "not_run"),
        (127, "", "not_run"),
        (5, "no tests ran in 0.01s", "no_tests"),
        (0, "Ran 0 tests in 0.000s\n\nOK", "no_tests"),
    ],
)
def test_a_broken_environment_is_told_from_a_failing_test(code, output, verdict):
    assert judge_tests(code, output, timed_out=False) == verdict


def test_a_linter_that_fails_does_not_hide_that_the_tests_cannot_run():
    lint, counted = Outcome("failing", output="No config"), Outcome("failing", output="1 failed in 1s")
    missing = Outcome("not_run")
    assert best_command([lint, missing]) is missing
    assert best_command([counted, missing]) is counted
