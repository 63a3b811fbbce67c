"""Mentions, the conversation around them, who can read it, and where Pinard can work."""

from pathlib import Path

import pytest
import yaml

from pinard_bot.model.platform import Gone, HasConversations, HasStatus, Post, Shortcut, Stop, TryAgain
from pinard_bot.platforms.slack import routes
from pinard_bot.platforms.slack.checkup import findings
from pinard_core.model.cards import Card, Part
from pinard_core.model.sessions import Origin

LEAD, OPS = "U0LEAD", "U0OPS"
HERE = Origin(surface="slack", channel="C0GENERAL")
HELLO = Post(key="a" * 24, card=Card(parts=(Part(text="hello"),)), kind="answer")
FIRST_RELEASE = yaml.safe_load(Path(__file__).with_name("first-release.yaml").read_text())


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(routes, "TWIN_SECONDS", 0)


async def test_a_mention_counts_anywhere_but_in_code_or_a_quotation(slack, listener, platform):
    cases = {
        "@pinard: status": ("status", True, False),
        "can you fix this @pinard?": ("can you fix this?", True, False),
        "hey @pinard, fix it": ("hey, fix it", True, False),
        "<@U0OPS> or @pinard fix it": ("@ops or fix it", True, False),
        ">>> 1 / 0\n@pinard why?": (">>> 1 / 0\nwhy?", True, False),
        "@pinard explain `@pinard status`": ("explain `@pinard status`", True, False),
        "@pinard": ("", True, False),
        "type `@pinard status`": ("type `@pinard status`", False, False),
        "```\n@pinard kill\n```": ("```\n@pinard kill\n```", False, False),
        "> @pinard fix it\nshe said": ("> @pinard fix it\nshe said", False, False),
        "<@U0OPS> is this right?": ("@ops is this right?", False, True),
        "ask <@U0OPS>": ("ask @ops", False, False),
    }
    for typed, meant in cases.items():
        await slack.say(LEAD, typed)
        message = await listener.next()
        assert (message.text, message.mentioned, message.for_another) == meant


async def test_a_mention_keeps_its_file_though_app_mention_comes_first_without_it(slack, listener, platform):
    said = await slack.say(LEAD, "fix this @pinard", files={"shot.png": b"\x89PNG"})
    first = said.envelopes[0].payload["event"]
    assert (first["type"], "files" in first) == ("app_mention", False)
    assert [file.name for file in (await listener.next()).files] == ["shot.png"]


async def test_the_mention_that_led_to_the_invitation_arrives_whole(slack, listener, platform, impatient):
    channel = slack.add_channel("C0BUGS", member=False)
    await slack.invite(await slack.say(LEAD, "@pinard fix", channel=channel, files={"shot.png": b"\x89PNG"}))
    message = await listener.next()
    assert (message.text, message.mentioned, message.files[0].name) == ("fix", True, "shot.png")


async def test_a_thread_of_2000_replies_is_read_with_its_bots_and_few_calls(slack, platform):
    root = await slack.alert("Sentry", "KeyError")
    slack.scopes.discard("users:read")
    slack.backfill(root, LEAD, (f"{number} <@U0OPS>" for number in range(2000)))
    await slack.alert("Deploys", "rolled back", kind="workflow", thread=root)
    thread = HERE.but(thread=root.ts)
    await platform.post(thread, HELLO)
    *people, workflow, ours = await platform.history(thread, "")
    assert [message.text for message in people] == [f"{number} @U0OPS" for number in range(2000)]
    assert (workflow.author, workflow.from_bot, workflow.own, ours.own) == ("Deploys", True, False, True)
    assert len(slack.calls_to("users.info")) == 1
    assert (await platform.message(thread)).text == "KeyError"


async def test_a_link_gives_its_message_until_that_is_deleted(slack, platform):
    assert isinstance(platform, HasConversations)
    root = await slack.say(LEAD, "root")
    reply = await slack.say(OPS, "reply", thread=root)
    places = [platform.place_at(slack.link(message)) for message in (root, reply)]
    assert places == [HERE.but(message=root.ts), HERE.but(thread=root.ts, message=reply.ts)]
    assert [(await platform.message(place)).text for place in places] == ["root", "reply"]
    await slack.retract(reply)
    with pytest.raises(Gone):
        await platform.message(places[1])

    path = "/archives/C0GENERAL/p1700000000000100"
    assert platform.place_at(f"https://acme.slack.com{path}") == HERE.but(message="1700000000.000100")
    others = [
        f"https://slack.com.example{path}",
        "https://acme.slack.com/archives/C0GENERAL",
        "https://[host]",
    ]
    assert [platform.place_at(url) for url in others] == [None] * 3


async def test_only_those_whom_slack_lets_in_can_read_a_place(slack, platform):
    guest, partner = slack.guest("U0GUEST"), slack.outsider("U0PARTNER")
    crowd = [f"U0A{number}" for number in range(150)]
    readers = {
        slack.channel: {LEAD, OPS},
        slack.add_channel("C0SHARED", shared=True, people=[guest, partner]): {LEAD, OPS, guest, partner},
        slack.add_channel("C0TEAM", private=True, people=[*crowd, LEAD]): {LEAD},
        slack.add_channel("C0HIDDEN", private=True, member=False, people=[LEAD]): set(),
        slack.dm(OPS): {OPS},
        slack.conversation(LEAD, guest, member=True): {LEAD, guest},
        "C0NOWHERE": set(),
    }
    for channel, expected in readers.items():
        place = HERE.but(channel=channel)
        assert {u for u in (LEAD, OPS, guest, partner) if await platform.can_read(u, place)} == expected
    slack.fail("users.info", status=500)
    with pytest.raises(TryAgain):
        await platform.can_read(LEAD, HERE)
    slack.scopes.discard("users:read")
    assert not await platform.can_read(guest, HERE)


async def test_the_shortcut_gives_the_message_and_who_chose_it(slack, listener, platform):
    root = await slack.say(OPS, "root")
    reply = await slack.say(OPS, "it broke", thread=root)
    _, heard = await listener.next(), await listener.next()
    await slack.shortcut(LEAD, reply)
    shortcut = await listener.next()
    assert isinstance(shortcut, Shortcut)
    assert (shortcut.speaker.user, shortcut.origin, shortcut.message) == (LEAD, heard.origin, heard)


async def test_what_starts_where_pinard_is_not_moves_to_its_direct_messages(slack, listener, platform):
    pair, group = slack.conversation(LEAD, OPS), slack.conversation(LEAD, OPS, "U0DEV")
    with_pinard = slack.conversation(LEAD, OPS, member=True)
    for channel in (pair, group, with_pinard):
        await slack.command(LEAD, "spawn api fix it", channel=channel)
    await slack.shortcut(LEAD, await slack.say(OPS, "it broke", channel=pair))
    arrivals = [await listener.next() for _ in range(4)]
    direct = HERE.but(channel=slack.dm(LEAD))
    assert [each.origin for each in arrivals] == [direct, direct, HERE.but(channel=with_pinard), direct]
    assert arrivals[-1].message.text == "it broke"
    [greeting] = slack.posts()
    assert "shows here" in greeting
    await arrivals[0].answer(HELLO.card)
    assert [message.channel for message in slack.private(LEAD)] == [pair]

    slack.fail("conversations.info", status=500)
    await slack.command(LEAD, "spawn api fix it", channel=group)
    await slack.until(lambda: "Nothing was done" in slack.private(LEAD)[-1])
    assert listener.arrivals.empty()


async def test_a_thread_shows_its_status_and_the_stop_button_arrives(slack, listener, platform):
    assert isinstance(platform, HasStatus)
    thread = HERE.but(thread=await platform.post(HERE, HELLO))
    await platform.show_status(thread, "working", "t" * 300, LEAD)
    await slack.redeliver(await slack.stop(OPS, thread.thread))
    stop, retry = await listener.next(), await listener.next()
    assert isinstance(stop, Stop)
    assert (stop.origin, stop.speaker.user, stop.id) == (thread, OPS, retry.id)
    slack.fail("agents.sessions.setStatus", error="not_authorized")
    for status in ("working", "waiting", "idle", "ended"):
        await platform.show_status(thread, status, "t", LEAD)
    assert slack.statuses[thread.thread] == ["processing", "suspended", "active", "closed"]


async def test_a_workspace_without_agent_sessions_is_asked_once(slack, platform):
    slack.fail("agents.sessions.setStatus", error="feature_disabled", times=None)
    for status in ("working", "idle"):
        await platform.show_status(HERE.but(thread="1.0"), status, "t", LEAD)
    assert len(slack.calls_to("agents.sessions.setStatus")) == 1


@pytest.mark.parametrize("manifest", [FIRST_RELEASE], ids=["first release"])
async def test_an_app_from_the_first_manifest_keeps_working(slack, listener, platform, impatient):
    said = await slack.say(LEAD, "fix this @pinard", files={"shot.png": b"\x89PNG"})
    message = await listener.next()
    thread = HERE.but(thread=said.ts)
    assert await platform.download(message.files[0]) == b"\x89PNG"
    await platform.show_status(thread, "working", "t", LEAD)
    await platform.post(thread, HELLO)
    assert [reply.own for reply in await platform.history(thread, "")] == [True]
    assert (await platform.can_read(LEAD, HERE), slack.statuses) == (True, {})

    # It could post in a group message, but would hear no reply there.
    await slack.command(LEAD, "spawn api fix it", channel=slack.conversation(LEAD, OPS, member=True))
    while (command := await listener.next()).id == message.id:
        continue
    assert command.origin.channel == slack.dm(LEAD)

    [advice] = [found for found in await findings(slack.env, [slack.channel]) if found.verdict != "ok"]
    assert advice.verdict == "warning"
    assert all(
        f"{scope} would add" in advice.text for scope in ("assistant:write", "mpim:history", "mpim:read")
    )
