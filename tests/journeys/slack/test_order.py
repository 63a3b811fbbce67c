"""The order of a thread's messages, which decides how many of them notify."""

import pytest

from tests.journeys.slack.talk import spawn


@pytest.mark.long
async def test_a_merge_card_waits_for_an_answer_that_slack_is_slow_to_take(slack, site):
    slack.fail("chat.postMessage", match="All mended", times=None, status=503)
    root = await spawn(slack, f"Mend it\n!commit a.txt one\n!say {'.' * 300} All mended")
    await site.ask("needs_approval")
    await slack.until(lambda: "Ready to merge" in root)
    slack.heal()
    card = await slack.until(lambda: slack.find(button="Approve and merge"))
    answer, last = slack.thread(root)[-2:]
    assert "All mended" in answer and last is card
