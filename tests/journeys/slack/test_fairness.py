"""What is busy, long or refused holds up nothing else."""

import pytest

from pinard_bot.outbound.long_answers import FILE_BYTES
from tests.journeys.slack.talk import LEAD, answered, spawn
from tests.support.site import eventually

pytestmark = pytest.mark.long

# Longer than any test waits.
AN_HOUR = 3600


def refused(slack, method):
    return [call for call in slack.calls_to(method) if call.error]


async def test_a_refresh_reads_no_history_and_a_stop_does_not_wait_for_a_catch_up(slack, site):
    root = await spawn(slack, "Begin")
    await answered(slack, root, "echo: Begin")
    await slack.say(LEAD, "before", thread=root)
    await answered(slack, root, "echo: before")

    slack.fail("conversations.replies", times=None, status=429, retry_after=AN_HOUR)
    slack.refresh_sockets()
    await slack.say(LEAD, "during", thread=root)
    await slack.until(lambda: slack.sockets_opened == 2 and slack.open_sockets == 1)
    await answered(slack, root, "echo: during")
    await slack.say(LEAD, f"!wait {site.folder / 'never'}", thread=root)
    await eventually(lambda: len(site.prompts) == 4)
    assert refused(slack, "conversations.replies") == []

    slack.drop_sockets()
    await slack.until(lambda: refused(slack, "conversations.replies"))
    await slack.say(LEAD, "stop", thread=root)
    await answered(slack, root, "Interrupted")
    assert len(refused(slack, "conversations.replies")) == 1


async def test_an_ask_and_an_answer_are_posted_while_edits_must_wait(slack):
    slack.fail("chat.update", times=None, status=429, retry_after=AN_HOUR)
    root = await spawn(slack, "Begin")
    await slack.say(LEAD, "!run echo ran", thread=root)
    await slack.until(lambda: refused(slack, "chat.update"))
    await slack.click(LEAD, await slack.until(lambda: slack.find(button="Deny")), "Deny")
    await answered(slack, root, "denied")
    await slack.say(LEAD, "!run echo again", thread=root)
    await slack.until(lambda: slack.find("echo again", button="Deny"))
    assert len(slack.calls_to("chat.update")) == 1


async def test_a_huge_answer_is_one_file_up_to_the_limit(slack):
    root = await spawn(slack, "Talk\n!repeat 40000 0123456789")
    await slack.say(LEAD, f"!repeat {FILE_BYTES // 10 + 50_000} abcdéfgh,", thread=root)
    await slack.say(LEAD, "next", thread=root)
    await answered(slack, root, "echo: next")
    whole, cut = (file.text for file in slack.uploads)
    assert whole == "0123456789" * 40000
    notice, text = cut.split("\n\n")
    assert "only its first 8 MB" in notice
    assert FILE_BYTES - 2 < len(text.encode()) <= FILE_BYTES
