"""Rate limits, and a gateway that misbehaves."""

import pytest

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Post, SlowDown
from pinard_bot.platforms.discord import client, rate_limits

ANA = "1001"


async def test_allowance_that_is_left_causes_no_wait_and_none_left_causes_no_request(wire):
    wire.fake.allow("create_message", calls=3, seconds=300)
    posts = [Post(key=str(number), card=said("hello"), kind="notice") for number in range(4)]
    for post in posts[:3]:
        await wire.platform.post(wire.place, post)
    with pytest.raises(SlowDown) as raised:
        await wire.platform.post(wire.place, posts[3])
    assert 200 < raised.value.seconds <= 300
    assert len(wire.fake.calls_to("create_message")) == 3
    await wire.platform.post(wire.place.but(channel=wire.fake.add_channel()), posts[3])


async def test_a_thread_of_2000_replies_is_read_whole_and_once_across_rate_limits(wired, monkeypatch):
    monkeypatch.setattr(rate_limits, "_LONGEST_WAIT_SECONDS", 0.001)
    async with wired() as wire:
        fake = wire.fake
        root = await fake.alert(title="Down")
        for number in range(2000):
            last = await (
                fake.say(ANA, str(number), thread=root)
                if number % 2
                else fake.alert(str(number), thread=root)
            )
        await wire.arrival(last)
        fake.allow("list_messages", calls=5, seconds=0.3)
        replies = await wire.platform.history(wire.place.but(thread=root.id), "")
        assert [reply.text for reply in replies] == [str(number) for number in range(2000)]
        assert len([call for call in fake.calls_to("list_messages") if not call.error]) == 21


async def test_a_socket_that_closes_before_hello_is_opened_again(wired):
    async with wired(lambda fake: fake.close_before_hello()) as wire:
        assert len(wire.fake.calls_to("get_bot_gateway")) == 2
        # A resume that keeps failing gives way to a new session, after a pause.
        wire.fake.close_before_hello(4)
        wire.fake.drop_sockets()
        await wire.fake.until(
            lambda: len(wire.fake.calls_to("get_bot_gateway")) > 2 and wire.fake.open_sockets
        )
        assert (await wire.arrival(await wire.fake.mention(ANA, "status"))).mentioned


async def test_a_gateway_that_goes_silent_is_left_and_nothing_said_meanwhile_is_lost(wired, monkeypatch):
    monkeypatch.setattr(client, "_SILENCE_SECONDS", 1)
    async with wired(heartbeat_seconds=0.2) as wire:
        problems = []
        wire.listener.disconnected = problems.append
        wire.fake.go_silent()
        meanwhile = await wire.fake.mention(ANA, "still there?")
        assert (await wire.arrival(meanwhile)).text == "still there?"
        assert "connection to Discord was lost" in problems[0]
