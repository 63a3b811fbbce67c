import pytest

from benchmarks.soak.growth import MEMORY, trend

ROUNDS = range(240)


@pytest.mark.parametrize(
    ("quantity", "samples", "grew"),
    [
        pytest.param("tasks", [68 for _ in ROUNDS], False, id="level"),
        pytest.param("tasks", [68 + n // 40 for n in ROUNDS], True, id="a task leaks in one round of forty"),
        pytest.param("sockets", [6 + 9 * (n % 7 == 0) for n in ROUNDS], False, id="bursts"),
        pytest.param(MEMORY, [40 + min(n, 50) for n in ROUNDS], False, id="a cache fills"),
        pytest.param(MEMORY, [60 + n * 0.05 for n in ROUNDS], True, id="50 KB leaks each round"),
        pytest.param(MEMORY, [60 + 10 * (n > 170) for n in ROUNDS], True, id="a late step"),
        pytest.param(MEMORY, [90 - n * 0.1 for n in ROUNDS], False, id="it shrinks"),
    ],
)
def test_the_verdict(quantity, samples, grew):
    found = trend("daemon", quantity, samples)
    assert (found.grew, "GREW" in found.row) == (grew, grew)


def test_a_soak_that_is_too_short_has_no_verdict():
    with pytest.raises(ValueError, match="too few"):
        trend("daemon", "tasks", [1, 1, 1])
