"""What people do in Slack, as the shared path receives it."""

import pytest

from pinard_bot.model.platform import Click, Post, Rejected, SpawnForm, TryAgain
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.sessions import Origin

LEAD = "U0LEAD"
HERE = Origin(surface="slack", channel="C0GENERAL")
HELLO = Card(parts=(Part(text="hello"),))


async def post(platform, where=HERE, card=HELLO):
    return await platform.post(where, Post(key="a" * 24, card=card, kind="ask"))


async def test_a_mentions_event_its_retry_and_history_agree(slack, listener, platform):
    root = await post(platform)
    said = await slack.mention(LEAD, "ask <@U0OPS> if a < b", thread=root)
    await slack.redeliver(said.envelopes[-1])
    copies = [await listener.next() for _ in range(2)] + await platform.history(HERE.but(thread=root), "")
    assert copies == [copies[0]] * 3
    assert (copies[0].text, copies[0].mentioned) == ("ask @ops if a < b", True)
    assert copies[0].origin == HERE.but(thread=root, message=said.ts)


async def test_our_own_posts_and_edits_do_not_arrive(slack, listener, platform):
    await platform.edit(HERE.but(message=await post(platform)), Post(key="a" * 24, card=HELLO, kind="ask"))
    await slack.say(LEAD, "status", channel=slack.dm(LEAD))
    first = await listener.next()
    assert (first.text, first.mentioned) == ("status", True)
    assert len(slack.envelopes) == 3
    await slack.until(lambda: all(envelope.ack_delay for envelope in slack.envelopes))


async def test_a_name_that_cannot_be_had_stays_an_id_and_keeps_the_order(slack, listener, platform):
    slack.scopes.discard("users:read")
    await slack.say(LEAD, "one <@U0OPS>")
    assert (await listener.next()).text == "one @U0OPS"
    slack.delay("users.info", 10)
    await slack.say(LEAD, "two <@U0OPS>")
    await slack.command(LEAD, "three")
    assert [(await listener.next()).text for _ in range(2)] == ["two @U0OPS", "three"]


async def test_history_is_read_to_its_last_page(slack, platform):
    root = await post(platform)
    replies = [await slack.say(LEAD, str(number), thread=root) for number in range(230)]
    missed = await platform.history(HERE.but(thread=root), replies[9].ts)
    assert [message.text for message in missed] == [str(number) for number in range(10, 230)]


async def test_a_button_asks_its_question_and_answers_leave_the_card_alone(slack, listener, platform):
    buttons = (Button(label="Yes", action="decide:1:yes"), Button(label="No", action="no:1", question="Why?"))
    root = await post(platform)
    await post(platform, HERE.but(thread=root), HELLO.but(buttons=buttons))
    card = slack.find(button="Yes")
    await slack.click(LEAD, card, "Yes")
    click = await listener.next()
    assert (click.action, click.origin) == ("decide:1:yes", HERE.but(thread=root, message=card.ts))
    slack.fail("chat.postEphemeral", status=429)
    await click.answer(HELLO)
    assert (len(slack.private(LEAD)), card.edits) == (1, [])

    await slack.click(LEAD, card, "No")
    [view] = await slack.until(lambda: slack.views)
    await slack.submit(LEAD, view, {"Why?": "a &lt; b"})
    answer = await listener.next()
    assert isinstance(answer, Click)
    assert (answer.action, answer.text, answer.origin) == ("no:1", "a &lt; b", click.origin)

    slack.fail("views.open", error="expired_trigger_id")
    await slack.click(LEAD, card, "No")
    await slack.until(lambda: "The form did not open" in slack.private(LEAD)[-1])


@pytest.mark.parametrize("count", [1, 2, 101])
async def test_the_spawn_form_is_answered_even_where_the_bot_is_not(slack, listener, platform, count):
    await slack.command(LEAD, "spawn", channel=slack.add_channel("C0OTHER", member=False))
    command = await listener.next()
    await platform.open_spawn_form(command, [f"api{number}" for number in range(count)])
    await slack.submit(LEAD, slack.views[0], {"Project": "api0", "Task": "fix it"})
    form = await listener.next()
    assert isinstance(form, SpawnForm)
    assert (form.vigne, form.task, form.origin) == ("api0", "fix it", command.origin)
    await form.answer(HELLO)
    assert [message.text for message in slack.private(LEAD)] == ["hello"]


async def test_a_page_is_downloaded_but_a_sign_in_page_is_not(slack, listener, platform):
    await slack.say(LEAD, "", files={"page.html": b"<html>\xff</html>"})
    [file] = (await listener.next()).files
    assert await platform.download(file) == b"<html>\xff</html>"
    slack.scopes.discard("files:read")
    with pytest.raises(Rejected, match=r"sign-in page.*files:read"):
        await platform.download(file)


async def test_it_tells_who_can_read_a_place(slack, platform):
    channels = {
        slack.dm(LEAD): "direct",
        slack.add_channel("C0TEAM", private=True): "private",
        slack.add_channel("C0HIDDEN", private=True, member=False): "private",
        slack.add_channel("C0OTHER", member=False): "public",
        slack.channel: "public",
    }
    assert {id: await platform.privacy(HERE.but(channel=id, thread="1.0")) for id in channels} == channels


async def test_a_failure_to_tell_who_can_read_a_place_is_no_answer(slack, platform):
    slack.fail("conversations.info", status=500)
    with pytest.raises(TryAgain):
        await platform.privacy(HERE)
