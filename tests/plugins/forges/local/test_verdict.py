"""Which failures of a test command are the agent's."""

import pytest

from pinard_core.model.forge import Checks
from pinard_core.plugins.forges.local.pipelines import judged
from pinard_core.plugins.forges.local.records import Candidate, Run
from pinard_core.sandbox.shell import Outcome

RUN = Run(number=1, count=1, candidate=Candidate(head="h", base="b", tree="t"), command="make test")
REFUSED = "\nThe sandbox refused mirror.test:8443. To allow a host, add it to `network`."


@pytest.mark.parametrize(
    "tests",
    [
        Outcome(2, "make: pytest: No such file or directory\nmake: *** [Makefile:2: test] Error 127\n"),
        Outcome(2, "error: Failed to spawn: `pytest`\n  Caused by: No such file or directory (os error 2)\n"),
        Outcome(
            1, f"Could not fetch https://mirror.test:8443/left-pad{REFUSED}", refused=("mirror.test:8443",)
        ),
    ],
)
def test_a_missing_runner_or_a_refused_download_is_not(tests):
    assert judged(RUN, tests) == RUN.but(blocked="setup_failed", log=tests.output)


@pytest.mark.parametrize(
    "tests",
    [
        Outcome(2, "1 failed\nmake: *** [Makefile:2: test] Error 1\n"),
        Outcome(2, "E   ModuleNotFoundError: No module named 'typo'\n1 error\n"),
        Outcome(1, f"1 failed{REFUSED}", refused=("mirror.test:8443",)),
    ],
)
def test_a_failed_test_is_even_beside_refused_telemetry(tests):
    assert judged(RUN, tests) == RUN.but(checks=Checks.FAILED, log=tests.output)
