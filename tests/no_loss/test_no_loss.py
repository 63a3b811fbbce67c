"""No sequence of git loses work or lands what a card did not show. docs/no-loss.md has the method."""

import subprocess
import sys
from collections import Counter

import pytest

from tests.no_loss import checker
from tests.no_loss.mechanisms import WITHOUT
from tests.no_loss.playing import play
from tests.no_loss.sequences import of_seed

# Each breaks that rule without that mechanism. To find another: `python -m tests.no_loss --without NAME`.
PROOFS = [
    ("saving", 94, "found"),
    ("guard", 1048, "checkout"),
    ("guard", 323, "checkout"),
    ("voiding", 142, "card"),
]


async def played(seeds):
    return [each async for each in play(map(of_seed, seeds))]


async def counts_of_sound(seeds):
    results = await played(seeds)
    failures = [str(each) for each in results if each.failure]
    assert not failures, "\n".join(failures)
    return sum((each.counts for each in results), Counter())


async def test_no_work_is_lost_and_only_what_a_card_showed_lands():
    counts = await counts_of_sound(range(1, 7))
    reached = (
        "merges that landed",
        "approve: waits",
        "kill: done",
        "restore: done",
        "undo: done",
        "park: done",
    )
    assert all(counts[name] for name in reached), counts


@pytest.mark.long
@pytest.mark.parametrize(("mechanism", "seed", "rule"), PROOFS)
async def test_a_rule_is_broken_without_each_mechanism(mechanism, seed, rule):
    await counts_of_sound([seed])
    with WITHOUT[mechanism]():
        [without] = await played([seed])
    assert without.rule == rule, str(without)
    assert f"--seed {seed} " in str(without)


def test_the_checker_needs_nothing_but_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", checker.__file__], check=True)
