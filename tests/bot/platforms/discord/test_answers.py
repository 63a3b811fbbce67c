"""Answers for one person alone."""

import asyncio

from pinard_bot.model.cards import said

ANA, BO = "1001", "1002"


def seen(fake, user):
    return [each.text for each in fake.private(user)]


async def test_a_mentions_answer_waits_in_place_for_its_author_and_leaves_no_trail(wire):
    fake = wire.fake
    first, second = await fake.mention(ANA, "status"), await fake.mention(ANA, "dashboard")
    for message, text in ((first, "secret 1"), (second, "secret 2"), (second, "secret 3")):
        await (await wire.arrival(message)).answer(said(text))
    [button] = fake.posts()
    assert (button.reference, button.pings, "secret" in button) == (second, {ANA}, False)

    await fake.click(BO, button, "Show")
    assert seen(fake, BO) == ["That answer is for someone else."]
    await fake.click(ANA, button, "Show")
    await fake.until(lambda: fake.messages() == [first, second])
    assert seen(fake, ANA) == ["secret 1", "secret 2", "secret 3"]
    assert not fake.calls_to("create_dm")


async def test_an_answer_that_a_restart_lost_is_said_to_be_lost(wire):
    fake = wire.fake
    await (await wire.arrival(await fake.mention(ANA, "status"))).answer(said("secret"))
    fake.close_before_hello(4)
    fake.drop_sockets()
    await fake.until(lambda: len(fake.identifies) > 1)
    await fake.click(ANA, fake.find(button="Show"), "Show")
    await fake.until(lambda: not fake.find(button="Show"))
    assert seen(fake, ANA) == ["Pinard no longer has that answer. Say it again."]


async def test_an_answer_is_a_direct_message_only_there_or_where_the_bot_may_not_post(wire):
    fake = wire.fake
    for channel in (fake.dm(ANA), fake.add_channel(deny=["SEND_MESSAGES"])):
        await (await wire.arrival(await fake.mention(ANA, "status", channel=channel))).answer(said("secret"))
    assert [(post.text, post.channel.recipient) for post in fake.posts()] == [("secret", ANA)] * 2


async def test_an_answer_outlasts_its_commands_token(wire):
    fake = wire.fake
    command = await wire.arrival(await fake.command(ANA, "status"))
    fake.expire_tokens()
    await command.answer(said("late"))
    await fake.click(ANA, fake.find(button="Show"), "Show")
    assert seen(fake, ANA)[-1] == "late"


async def test_dismissing_ends_the_thinking_and_loses_no_answer(wire):
    first = await wire.arrival(await wire.fake.command(ANA, "status"))
    await first.dismiss()
    assert wire.fake.private(ANA) == []
    await first.answer(said("late"))
    second = await wire.arrival(await wire.fake.command(ANA, "status"))
    await asyncio.gather(second.answer(said("early")), second.dismiss())
    assert [(each.text, each.only_for) for each in wire.fake.private(ANA)] == [("late", ANA), ("early", ANA)]
