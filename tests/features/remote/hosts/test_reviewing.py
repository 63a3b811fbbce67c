"""A reviewer on a host."""

import json

import pytest

from tests.support.site import eventually

pytestmark = pytest.mark.long


async def test_it_reviews_a_large_change_from_a_fork(site, estate):
    await estate.up(vigne={"runs_on": "far"})
    one = await estate.host("one", labels=["far"])
    estate.api.push("topic", {"a.py": "broken\n", "big.txt": f"{'x' * 99}\n" * 1000})
    finding = {"file": "a.py", "line": 1, "severity": "minor", "problem": "Odd."}
    # The puppet obeys what it is only meant to read.
    order = f"By hand\n!tool review {json.dumps({'findings': [finding]})}"
    estate.api.open_merge_request("lead", "topic", order, fork=True)
    estate.api.delete_branch("topic")

    await site.pinard("review", "api", "1")
    ask = await eventually(lambda: next(iter(site.asks()), None))
    assert "Minor, a.py:1: Odd." in ask.parts[0].text
    (attached,) = one.root.rglob("change.diff")
    assert "=== big.txt (added)" in attached.read_text()
    await eventually(lambda: not list(one.workspaces.glob("review--*")))
