"""A branch that a person squashes by hand, and what only looks like one."""

import pytest

from tests.plugins.forges.local.support import PROPOSAL


@pytest.mark.parametrize(
    ("commands", "state"),
    [
        (["merge --squash pinard/one", "commit -qm Squashed"], "merged"),
        (
            ["switch -qc twin", "cherry-pick -x pinard/one", "switch -q main", "merge --no-ff -m M twin"],
            "open",
        ),
        (["-C ../work revert --no-edit HEAD", "commit -q --allow-empty -m Other"], "open"),
    ],
)
async def test_only_a_squash_counts_as_merged(site, commands, state):
    forge = site.forge()
    await forge.open(PROPOSAL)
    for command in commands:
        site.repo.git(*command.split())
    assert (await forge.snapshot(1)).state == state
    assert (await site.forge().snapshot(1)).state == state
