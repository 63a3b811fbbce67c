"""One slow or refused thing must not reorder or hold up the rest of a conversation."""

import pytest

from tests.journeys.slack.talk import LEAD, answered, answers, healthy, problem, said, spawn, told
from tests.journeys.surfaces.platforms import session_of


async def test_long_texts_arrive_in_pieces_where_files_are_refused(slack, site):
    slack.scopes.discard("files:write")
    root = await spawn(slack, "Talk\n!repeat 12000 word,\\n")
    await slack.say(LEAD, f"!run echo {'x' * 20_000}; echo the end", thread=root)
    card = await slack.until(lambda: slack.find("cut short", button="Deny"))
    start = await answered(slack, root, "in the messages above")
    assert sum(m.text.count("word,") for m in answers(slack, root, "word,") if m is not start) == 12000
    assert [piece.buttons for piece in answers(slack, root, "echo the end")] == [[]]
    await problem(site, "files:write")

    await slack.click(LEAD, card, "Deny")
    await answered(slack, root, "denied")
    assert slack.uploads == []


@pytest.mark.long
async def test_an_ask_that_is_cut_short_has_its_file_first(slack):
    slack.share_seconds = 1
    root = await spawn(slack, f"Talk\n!run echo {'x' * 20_000}; echo the end")
    card = await slack.until(lambda: slack.find("cut short", button="Deny"))
    file, last = slack.thread(root)
    assert ("echo the end" in file.files[0].text, last) == (True, card)


@pytest.mark.long
async def test_a_card_that_can_no_longer_be_edited_is_said_once_and_posted_again(slack, site):
    root = await spawn(slack, "Begin")
    await slack.until(lambda: "Ready for more" in root)
    slack.fail("chat.update", times=None, error="edit_window_closed")
    await slack.say(LEAD, "!run true", thread=root)
    await slack.click(LEAD, await slack.until(lambda: slack.find(button="Allow")), "Allow")
    await answered(slack, root, "Allowed by lead")
    await slack.until(lambda: "Ready for more" in slack.messages()[-1] and slack.messages()[-1] is not root)
    assert len(said(slack, "can no longer be edited")) == 1
    await healthy(site)


async def test_a_send_does_not_overtake_one_whose_file_is_being_fetched(slack, site):
    root = await spawn(slack, "Begin")
    name = session_of(root)
    await answered(slack, root, "echo: Begin")
    await slack.mention(LEAD, f"send {name} reply 1", files={"big.log": bytes(10 * 2**20)})
    await slack.mention(LEAD, f"send {name} reply 2")
    first, second = await site.prompted("reply 1"), await site.prompted("reply 2")
    assert site.prompts[1:] == [first, second]


async def test_a_reply_that_cannot_be_handled_is_refused_and_holds_up_no_other(slack):
    root = await spawn(slack, "Begin")
    broken = await slack.say(LEAD, "half an emoji \ud83d", thread=root)
    await slack.say(LEAD, "the next", thread=root)
    await answered(slack, root, "echo: the next")
    await told(slack, LEAD, "could not handle that")
    await slack.until(lambda: broken.reactions == ["x"])
