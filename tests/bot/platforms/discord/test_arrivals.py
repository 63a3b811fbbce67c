import asyncio

import discord
import pytest

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Click, SpawnForm
from pinard_core.model.cards import Button, Card

ASK = Card(
    title="Merge?",
    buttons=(
        Button(label="Approve", action="decide:k3:approve"),
        Button(label="Request changes", action="decide:k3:changes", question="What should change?"),
    ),
)


def words(message):
    return message.embeds[0].description


async def test_a_command_is_deferred_and_answered_privately(serving):
    async with serving() as server:
        thread, place = await server.thread()
        shown = await server.person.slash(thread, "pinard send", text=f"see {thread.mention}", session="x1")
        assert (server.last.text, server.last.origin) == ("send x1 see #api--api-x1", place)
        assert server.last.speaker.user == str(server.person.id)
        assert shown.deferred
        await server.last.answer(said("Queued."))
        [answer] = filter(None, (shown.response, *shown.followups))
        assert (words(answer), answer.ephemeral) == ("Queued.", True)


async def test_a_command_that_discord_has_given_up_on_is_not_done(serving):
    async with serving() as server:
        server.env.inject_error("POST", "/interactions/*", status=404, code=10062)
        await server.person.slash(server.channel, "pinard kill", session="x1")
        assert not server.listener.arrivals


async def test_buttons_and_their_forms_work_after_restarts(serving):
    async with serving() as server:
        origin = await server.post(ASK)
        await server.restart()
        await server.person.click(server.channel.last_message, label="Approve")
        assert (server.last.action, server.last.origin) == ("decide:k3:approve", origin)
        form = await server.person.click(server.channel.last_message, label="Request changes")
        assert form.modal["components"][0]["label"] == "What should change?"
        assert len(server.listener.arrivals) == 1
        await server.restart()
        await server.person.submit_modal(form, {"text": "Add a test"})
        assert isinstance(server.last, Click)
        assert (server.last.action, server.last.text) == ("decide:k3:changes", "Add a test")


@pytest.mark.parametrize("count", [2, 26])
async def test_spawn_alone_opens_the_form(serving, count):
    async with serving() as server:
        vignes, tasks = [f"p{number}" for number in range(count)], []
        server.listener.react = lambda command: tasks.append(
            asyncio.create_task(server.platform.open_spawn_form(command, vignes))
        )
        form = await server.person.slash(server.channel, "pinard spawn")
        server.listener.react = None
        await server.person.submit_modal(form, {"vigne": ["p1"] if count == 2 else "p1 ", "task": "a\nb"})
        assert isinstance(server.last, SpawnForm)
        assert (server.last.vigne, server.last.task, server.last.origin) == ("p1", "a\nb", server.place)


async def test_a_bare_spawn_can_be_refused(serving):
    async with serving() as server:
        shown = await server.person.slash(server.channel, "pinard spawn")
        await server.last.answer(said("Pinard does not know you yet."))
        assert (words(shown.response), shown.ephemeral) == ("Pinard does not know you yet.", True)


async def test_autocomplete_shows_what_the_shared_path_suggests(serving):
    async with serving() as server:
        server.listener.suggested = {f"api--api-{number}": "t" * 200 for number in range(30)}
        choices = await server.person.autocomplete(server.channel, "pinard kill", "session", "ap")
        [(speaker, *question)] = server.listener.asked
        assert (speaker.user, question) == (str(server.person.id), ["kill", "session", "ap"])
        assert [choice["value"] for choice in choices] == list(server.listener.suggested)[:25]


async def test_a_reply_is_the_same_live_and_from_history(serving):
    async with serving() as server:
        thread, place = await server.thread()
        first = await server.person.send(thread, "first")
        text = f"{server.env.bot.user.mention}: ask {server.person.mention} <:ok:12>"
        await server.person.send(thread, text, attachments=[("log.txt", b"boom")])
        live = server.last
        assert (live.text, live.mentioned) == ("ask @lead :ok:", True)
        assert await server.platform.download(live.files[0]) == b"boom"
        assert await server.platform.history(place, str(first.id)) == [live]


async def test_a_reply_in_a_forgotten_thread_finds_its_channel(serving):
    async with serving() as server:
        thread, place = await server.thread()
        server.env.bot.get_guild(server.guild.id)._remove_thread(discord.Object(thread.id))
        await server.person.send(thread, "still there?")
        assert server.last.origin.but(message="") == place


async def test_a_direct_message_is_a_command_with_no_channel_for_threads(serving):
    async with serving() as server:
        await server.person.send_dm("status")
        assert (server.last.text, server.last.mentioned, server.last.origin.channel) == ("status", True, "")


async def test_without_the_intent_mentions_work_and_the_rest_says_why_not(serving):
    async with serving(content=False) as server:
        assert "Message Content Intent" in server.listener.problems["content"]
        thread, _ = await server.thread()
        await server.person.send(thread, "add a test")
        assert "Message Content Intent" in server.last.unreadable
        await server.person.send(thread, f"{server.env.bot.user.mention} add a test")
        assert (server.last.text, server.last.unreadable) == ("add a test", "")


async def test_it_tells_who_can_read_a_place(serving):
    async with serving() as server:
        hidden = {server.guild.default_role: discord.PermissionOverwrite(view_channel=False)}
        closed = server.place.but(channel=str(server.guild.create_text_channel("x", overwrites=hidden).id))
        thread, in_thread = await server.thread()
        await server.person.send_dm("status")
        assert server.last.direct
        places = (server.last.origin, closed, server.place.but(channel="404"), server.place, in_thread)
        answers = [await server.platform.privacy(place) for place in places]
        assert answers == ["direct", "private", "private", "public", "public"]

        server.env.bot.get_guild(server.guild.id)._remove_thread(discord.Object(thread.id))
        assert await server.platform.privacy(in_thread) == "public"


async def test_a_private_thread_in_a_public_channel_is_private(serving):
    async with serving() as server:
        public = server.env.bot.get_channel(server.guild.create_text_channel("open").id)
        thread = await public.create_thread(name="ours", type=discord.ChannelType.private_thread)
        place = server.place.but(channel=str(public.id))
        assert await server.platform.privacy(place) == "public"
        assert await server.platform.privacy(place.but(thread=str(thread.id))) == "private"
