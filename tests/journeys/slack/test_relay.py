"""One slow or refused thing must not reorder or hold up the rest of a conversation."""

import re

from tests.journeys.slack.talk import LEAD, answered, answers, problem, spawn, told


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


async def test_a_send_does_not_overtake_one_whose_file_is_being_fetched(slack, site):
    root = await spawn(slack, "Begin")
    name = re.search(r"api--api-\w+", root.text)[0]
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
