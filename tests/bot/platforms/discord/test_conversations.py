"""People's conversations: mentions, what a message holds, threads of every kind, and who can read them."""

import time

import pytest

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Closed, Gone, HasConversations, Post, Rejected, Shortcut
from pinard_bot.platforms.discord.translator import connect
from pinard_core.model.cards import Card
from tests.standins.discord import BOT_ROLE, BOT_USER

ANA, BO = "1001", "1002"
PNG = b"\x89PNG\r\n\x1a\n\x00\xff"
NOTICE = Post(key="a" * 24, card=said("hello"), kind="notice")


async def heard(wire, sending):
    return await wire.arrival(await sending)


async def test_a_mention_counts_anywhere_but_in_code_or_a_quotation(wire):
    for typed, text in [
        ("can you fix this @pinard?", "can you fix this?"),
        ("@pinard: status", "status"),
        ("hey @pinard, look\n@pinard now", "hey, look\nnow"),
        ("> it broke\n@pinard why?", "> it broke\nwhy?"),
        (f"<@{BO}> and @pinard look", f"@user{BO} and look"),
    ]:
        message = await heard(wire, wire.fake.mention(ANA, typed))
        assert (message.text, message.mentioned, message.for_another) == (text, True, False)
    for typed in (
        "type `@pinard fix`",
        "```\n@pinard fix\n```",
        "> @pinard fix\nha",
        ">>> a\n@pinard",
        "\\@pinard",
    ):
        assert not (await heard(wire, wire.fake.mention(ANA, typed))).mentioned, typed
    by_role = await heard(wire, wire.fake.say(ANA, f"fix it <@&{BOT_ROLE}>"))
    assert (by_role.text, by_role.mentioned, by_role.author) == ("fix it", True, f"user{ANA}")


async def test_a_message_that_opens_by_calling_someone_else_is_theirs(wire):
    fake = wire.fake
    root = await fake.say(BO, "it broke")
    his = await fake.say(BO, "again", thread=root)
    await wire.platform.post((await wire.arrival(his)).origin, NOTICE)
    await wire.platform.post(wire.place, Post(key="b" * 24, card=said("a root"), kind="root"))
    for text, more, expected in [
        (f"<@{BO}> lunch?", {"thread": root}, (False, True)),
        (f"do as <@{BO}> says", {"thread": root}, (False, False)),
        ("since when?", {"thread": root, "reply_to": his}, (False, True)),
        ("do this", {"thread": root, "reply_to": his, "ping": False}, (False, False)),
        ("and the tests?", {"thread": root, "reply_to": fake.find("hello")}, (True, False)),
        ("nice", {"reply_to": fake.find("a root")}, (False, True)),
    ]:
        message = await heard(wire, fake.say(ANA, text, **more))
        assert (message.mentioned, message.for_another) == expected, text


@pytest.mark.parametrize("webhook", [True, False])
async def test_an_alert_whose_text_is_empty_arrives_with_what_it_shows(wire, webhook):
    embed = {
        "title": "KeyError",
        "url": "https://errors.test/7",
        "description": "since <t:0:R>",
        "fields": [{"name": "env", "value": "prod"}],
        "image": {"url": "https://errors.test/7.png"},
    }
    alert = await heard(wire, wire.fake.alert(embeds=[embed], name="Sentry", webhook=webhook))
    assert (alert.text, alert.author, alert.from_bot, alert.own) == ("", "Sentry", True, False)
    assert alert.material == "KeyError\nhttps://errors.test/7\nsince 1970-01-01 00:00:00 UTC\nenv: prod"
    assert alert.left_out == ("an embedded picture",)


async def test_all_that_a_person_can_see_arrives_or_is_named_as_left_out(wire):
    fake = wire.fake
    link = {"type": 2, "style": 5, "label": "Logs", "url": "https://logs.test"}
    section = {"type": 9, "components": [{"type": 10, "content": "Disk full"}], "accessory": link}
    layout = await heard(wire, fake.alert(components=[{"type": 17, "components": [section]}], flags=1 << 15))
    assert layout.material == "Disk full\n\nButton: Logs https://logs.test"

    report = await fake.say(BO, f"<@{BOT_USER}> see\nthis", files={"shot.png": PNG})
    copy = (await wire.arrival(report)).files[0].url
    graph = {"title": "Load", "image": {"url": "https://graphs.test/7", "proxy_url": copy}}
    [picture] = (await heard(wire, fake.alert(embeds=[graph]))).files
    assert (picture.media_type, await wire.platform.download(picture)) == ("image/png", PNG)

    forward = await heard(wire, fake.say(ANA, "", forward=report))
    assert (forward.text, forward.mentioned) == ("", False)
    assert forward.material.startswith("Forwarded message:\n> @")
    assert await wire.platform.download(forward.files[0]) == PNG

    reply = await heard(wire, fake.mention(ANA, "fix this", reply_to=await fake.alert(title="Down")))
    assert (reply.text, reply.material) == ("fix this", "In reply to Grafana:\n> Down")

    poll = {
        "question": {"text": "Ship?"},
        "answers": [{"answer_id": 1, "poll_media": {"text": "Yes"}}],
        "expiry": "2030-01-01T00:00:00+00:00",
        "results": {"is_finalized": False, "answer_counts": [{"id": 1, "count": 2, "me_voted": False}]},
    }
    assert (
        await heard(wire, fake.say(ANA, "", extra={"poll": poll}))
    ).material == "Poll:\nShip?\n- Yes (votes: 2)"

    sticker = {"sticker_items": [{"id": "7", "name": "Wave", "format_type": 1}]}
    assert (await heard(wire, fake.say(ANA, "", extra=sticker))).left_out == ("a sticker (Wave)",)
    voice = await heard(wire, fake.say(ANA, "", files={"voice-message.ogg": b"Ogg"}, flags=1 << 13))
    assert (voice.left_out, voice.files) == (("a voice message",), ())


async def test_a_links_preview_is_no_edit_and_is_read_with_its_message(wire):
    linked = await wire.fake.mention(ANA, "fix https://bugs.test/7")
    wire.fake.unfurl(linked, {"type": "link", "title": "Login fails"})
    await heard(wire, wire.fake.say(ANA, "thanks"))
    [live] = [each for each in wire.listener.arrivals if each.origin.message == linked.id]
    assert (await wire.platform.message(live.origin)).material == "Link preview:\nLogin fails"


async def test_commands_are_not_offered_where_the_bot_could_hear_no_reply(wire):
    """Context 2 is a direct or group message among people, and installation type 1 is a person's own."""
    assert [(it["contexts"], it["integration_types"]) for it in wire.fake.commands] == [([0, 1], [0])] * 2
    direct = wire.fake.dm(ANA)
    command = await heard(wire, wire.fake.command(ANA, "status", channel=direct))
    assert (command.direct, command.origin) == (True, wire.place.but(channel="", thread=direct))


async def test_the_menu_gives_the_message_even_without_the_content_intent(wired):
    async with wired(message_content=False) as wire:
        alert = await wire.fake.alert(title="Down")
        assert "Message Content Intent" in (await wire.arrival(alert)).unreadable
        chosen = await heard(wire, wire.fake.shortcut(ANA, alert))
        assert isinstance(chosen, Shortcut)
        assert (chosen.speaker.user, chosen.origin) == (ANA, wire.place.but(message=alert.id))
        assert (chosen.message.material, chosen.message.unreadable) == ("Down", "")
        by_role = await heard(wire, wire.fake.say(ANA, f"<@&{BOT_ROLE}> fix it"))
        assert by_role.mentioned
        assert by_role.unreadable


async def test_the_menu_where_the_bot_is_not_let_in_leads_to_a_direct_message(wire):
    fake = wire.fake
    private = await fake.start_thread(ANA, "Ours", private=True)
    for where in ({"channel": fake.add_channel(deny=["VIEW_CHANNEL"])}, {"thread": private}):
        chosen = await heard(wire, fake.shortcut(ANA, await fake.say(ANA, "it broke", **where)))
        assert (chosen.origin, chosen.message.text) == (
            wire.place.but(channel="", thread=fake.dm(ANA)),
            "it broke",
        )


async def test_a_thread_opens_under_anyones_message_whether_or_not_it_has_one(wire):
    fake, platform = wire.fake, wire.platform
    assert isinstance(platform, HasConversations)
    alert, talked_of = await fake.alert(title="Down"), await fake.say(BO, "it broke")
    await fake.say(ANA, "it did", thread=talked_of)
    for root in (alert, talked_of):
        place = wire.place.but(thread=await platform.open_thread(wire.place.but(message=root.id), "Fix it"))
        posted = await platform.post(place, NOTICE if root is alert else Post(**vars(NOTICE) | {"key": "b"}))
        assert fake.thread(root)[-1].id == posted
        await platform.show_receipt(place.but(message=root.id), "queued")
        assert root.reactions == ["⏳"]
        assert (await platform.message(place)).id == f"discord:{root.id}"
    assert [(each.text, each.own) for each in await platform.history(place, "")] == [
        ("it did", False),
        ("", True),
    ]
    for _ in range(2):
        await platform.delete(place.but(message=posted))
    assert len(fake.thread(talked_of)) == 1
    with pytest.raises(Gone):
        await platform.message(place.but(message=posted))


@pytest.mark.parametrize("private", [True, False])
async def test_a_thread_under_no_message_begins_with_its_title(wire, private):
    thread = await wire.fake.start_thread(ANA, "Login is broken", private=private)
    place = (await heard(wire, wire.fake.mention(ANA, "fix it", thread=thread))).origin.but(message="")
    assert place == wire.place.but(thread=thread.id)
    assert (await wire.platform.message(place)).material == "The thread's title:\nLogin is broken"
    assert await wire.platform.privacy(place) == ("private" if private else "public")
    assert [await wire.platform.can_read(user, place) for user in (ANA, BO)] == [True, not private]


async def test_a_forums_post_is_a_thread_and_a_card_there_makes_one(wire):
    fake, platform = wire.fake, wire.platform
    forum = wire.place.but(channel=fake.add_channel(forum=True))
    first = await fake.post_in_forum(BO, forum.channel, "Login is broken", "since today")
    mention = await heard(wire, fake.mention(ANA, "fix it", thread=first))
    place = forum.but(thread=first.id)
    start = await platform.message(place)
    assert (start.text, start.material) == ("since today", "The thread's title:\nLogin is broken")
    assert (await platform.history(place, ""), mention.origin.but(message="")) == ([mention], place)
    await platform.show_receipt(start.origin, "done")
    assert first.reactions == ["✅"]

    root = forum.but(
        message=await platform.post(forum, Post(key="a" * 24, card=Card(title="Fix"), kind="root"))
    )
    await platform.edit(root, NOTICE)
    assert await platform.open_thread(root, "Fix") == fake.find("hello").thread.id
    assert await platform.find(forum, NOTICE.key, time.time() - 60) == root.message
    await platform.upload(forum, "b" * 24, f"shot-{'b' * 24}.png", PNG)
    assert await platform.find(forum, "b" * 24, time.time() - 60) == fake.posts()[-1].id


async def test_a_linked_message_is_read_only_for_those_who_can_read_it(wire):
    fake, platform = wire.fake, wire.platform
    root = await fake.say(ANA, "ours", channel=fake.add_channel(members=[ANA]))
    secret = await fake.say(ANA, "the key is 7", thread=root)
    fake.archive(root)
    direct = await fake.say(ANA, "psst", channel=fake.dm(ANA))
    unseen = await fake.say(ANA, "no bots", channel=fake.add_channel(deny=["VIEW_CHANNEL"]))
    open_to_all = await fake.say(ANA, "hello")
    await wire.arrival(open_to_all)
    fake.outsiders.add("1003")
    for message, readers in [(secret, [ANA]), (direct, [ANA]), (open_to_all, [ANA, BO])]:
        place = platform.place_at(message.url)
        assert [user for user in (ANA, BO, "1003", "ana") if await platform.can_read(user, place)] == readers
        assert (await platform.message(place)).text == message.content
    assert not await platform.can_read(ANA, wire.place.but(channel="404"))
    with pytest.raises(Rejected, match="Missing Access"):
        await platform.message(platform.place_at(unseen.url))
    for other in (
        secret.url.replace("discord.com", "discord.com.evil.test"),
        open_to_all.url.rpartition("/")[0],
    ):
        assert platform.place_at(other) is None
    assert [await platform.name_of(user) for user in (ANA, "ana")] == [f"user{ANA}", "ana"]


async def test_a_locked_thread_is_closed_to_posts_edits_and_files(wire):
    root = await wire.fake.say(ANA, "it broke")
    place = (await heard(wire, wire.fake.say(ANA, "it did", thread=root))).origin.but(message="")
    posted = place.but(message=await wire.platform.post(place, NOTICE))
    wire.fake.archive(root, locked=True)
    for refused in (
        wire.platform.post(place, NOTICE),
        wire.platform.edit(posted, NOTICE),
        wire.platform.upload(place, "b" * 24, "a.png", PNG),
    ):
        with pytest.raises(Closed, match="locked"):
            await refused


async def test_progress_and_files_make_no_push_notification(wire):
    await wire.platform.post(wire.place, NOTICE)
    await wire.platform.post(wire.place, Post(key="b" * 24, card=said("Working"), kind="progress"))
    await wire.platform.upload(wire.place, "c" * 24, "shot.png", PNG)
    assert [post.silent for post in wire.fake.posts()] == [False, True, True]
    assert wire.fake.uploads[0].content == PNG


async def test_calls_work_without_a_gateway_and_a_thread_that_may_not_be_deleted_is_archived(wire):
    fake, platform = wire.fake, connect(wire.fake.env)
    async with platform.without_events(wire.listener):
        root = wire.place.but(message=await platform.post(wire.place, NOTICE))
        thread = wire.place.but(thread=await platform.open_thread(root, "A trial"))
        await platform.upload(thread, "b" * 24, "a.png", PNG)
        [upload] = await platform.history(thread, "")
        assert await platform.download(upload.files[0]) == PNG
        assert "hello" in (await platform.message(thread)).material
        with pytest.raises(Rejected, match="Manage Threads"):
            await platform.delete(thread)
        assert fake.find("hello").thread.archived
        fake.permissions.add("MANAGE_THREADS")
        await platform.delete(thread)
        await platform.delete(root)
    assert (fake.posts(), len(fake.identifies), len(fake.calls_to("set_commands"))) == ([], 1, 1)
