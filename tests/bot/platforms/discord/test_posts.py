import pytest

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Closed, Gone, Post, Rejected, SlowDown, TryAgain
from pinard_bot.platforms.discord.embeds import CARD_CHARACTERS
from pinard_core.model.cards import Button, Card, Part

KEY = "b" * 24


async def test_posts_and_uploads_are_found_by_key_after_an_edit_and_a_restart(serving):
    async with serving() as server:
        thread, place = await server.thread()
        card = Card(title="Ask", buttons=(Button(label="Allow", action="decide:k3:allow"),))
        posted = await server.post(card, where=place, key=KEY)
        await server.platform.edit(posted, Post(key=KEY, card=said("Allowed."), kind="ask"))
        assert (thread.last_message.embeds[0].description, thread.last_message.components) == ("Allowed.", [])
        await server.platform.upload(place, "c" * 24, f"answer-{'c' * 24}.md", "é".encode() * 9000)
        await server.restart()
        assert await server.platform.find(place, KEY, 0) == posted.message
        assert await server.platform.find(place, "c" * 24, 0) == str(thread.last_message.id)
        assert await server.platform.find(place, "d" * 24, 0) is None


async def test_only_the_named_people_are_notified(serving):
    async with serving() as server:
        other = server.guild.add_member(server.env.create_user("other"))
        card = Card(parts=(Part(style="markdown", text=f"@everyone {other.mention}"),))
        await server.post(card, mentions=(str(server.person.id), "not-an-id"))
        message = server.channel.last_message
        assert ([user.id for user in message.mentions], message.mention_everyone) == (
            [server.person.id],
            False,
        )


async def test_cards_at_the_limit_are_accepted_whatever_they_hold(serving):
    async with serving() as server:
        for style in ("text", "markdown", "code", "diff"):
            for character in "`*x":
                await server.post(Card(parts=(Part(style=style, text=character * CARD_CHARACTERS),)))
                assert server.channel.last_message.embeds[0].description.count(character) >= CARD_CHARACTERS
        await server.post(Card(title="t" * 300, footer="f" * 2300))
        assert "t" * 300 in server.channel.last_message.embeds[0].description


async def test_a_receipt_replaces_the_one_before(serving):
    async with serving() as server:
        thread, _ = await server.thread()
        await server.person.send(thread, "go")
        for status, emoji in (("queued", "⏳"), ("delivered", "👀"), ("done", "✅"), ("done", "✅")):
            await server.platform.show_receipt(server.last.origin, status)
            assert [reaction.emoji for reaction in thread.last_message.reactions] == [emoji]


async def test_an_archived_thread_is_reopened_for_an_edit(serving):
    async with serving() as server:
        thread, place = await server.thread()
        posted = await server.post(where=place)
        # Discord documents that reopening needs no right to manage, but simcord asks for one.
        server.env.backend.get_channel(server.channel.id).overwrites.clear()
        server.env.backend.get_channel(thread.id).thread_metadata.archived = True
        server.env.inject_error("PATCH", "/channels/*/messages/*", status=400, code=50083)
        await server.platform.edit(posted, Post(key=KEY, card=said("Closed."), kind="ask"))
        assert thread.last_message.embeds[0].description == "Closed."
        assert not server.env.backend.get_channel(thread.id).thread_metadata.archived


async def test_opening_a_thread_is_safe_to_repeat_and_a_refusal_is_reported(serving):
    async with serving() as server:
        root = await server.post()
        server.env.inject_error("POST", "*/threads", status=403, code=50013)
        with pytest.raises(Rejected):
            await server.platform.open_thread(root, "s")
        assert "Create Public Threads" in server.listener.problems["threads"]
        server.env.inject_error("POST", "*/threads", status=400, code=160004)
        assert await server.platform.open_thread(root, "s") == root.message
        assert not server.listener.problems["threads"]


@pytest.mark.parametrize(
    ("status", "code", "error", "words"),
    [
        (429, 0, SlowDown, "pause"),
        (503, 0, TryAgain, "503"),
        (401, 0, Rejected, "DISCORD_TOKEN"),
        (403, 50001, Rejected, "Invite the bot"),
        (400, 50083, Closed, "locked"),
        (404, 10003, Gone, "no such channel"),
    ],
)
async def test_failures_are_the_contracts(serving, status, code, error, words):
    async with serving() as server:
        server.env.inject_error("POST", "/channels/*/messages", status=status, code=code)
        with pytest.raises(error, match=words):
            await server.post()
