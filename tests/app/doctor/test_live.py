"""`pinard doctor --live`, on both platforms' stand-ins."""

import asyncio
import json
import signal
import subprocess
from types import SimpleNamespace

import pytest
from discord.http import Route

from pinard_bot.model import samples
from pinard_bot.model.grammar import parse_action
from pinard_bot.platforms import live
from pinard_bot.platforms.checkup import try_live
from pinard_core.model.errors import UsageError
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.records import NOW
from tests.support.site import PATIENCE

CALLS = {
    "slack": SimpleNamespace(
        sign_in="auth.test", post="chat.postMessage", edit="chat.update", delete="chat.delete"
    ),
    "discord": SimpleNamespace(
        sign_in="get_me", post="create_message", edit="update_message", delete="delete_message"
    ),
}
# It is only in the answer's card.
ANSWER = "The cause"


@pytest.fixture
async def fakes(site, monkeypatch):
    # The translator points this at the stand-in.
    monkeypatch.setattr(Route, "BASE", Route.BASE)
    async with FakeSlack() as slack, FakeDiscord() as discord:
        discord.permissions.add("MANAGE_THREADS")
        site.configure(chat={"slack": {"channel": slack.channel}, "discord": {"channel": discord.channel}})
        yield {"slack": slack, "discord": discord}
    assert (slack.violations, discord.violations) == ([], [])


@pytest.fixture(params=CALLS)
def name(request):
    return request.param


@pytest.fixture
def fake(name, fakes, site):
    site.env |= fakes[name].env
    return fakes[name]


async def faults(site):
    """What did not go well, by step."""
    found = [one for one in await try_live(site.vignoble, asyncio.Event()) if one.verdict != "ok"]
    assert all(one.fix for one in found)
    return {" ".join(one.subject.split()[2:]): f"{one.verdict}: {one.text} Fix: {one.fix}" for one in found}


async def test_it_tries_everything_and_leaves_nothing_with_no_socket_and_no_commands(fakes, site, desktop):
    slack, discord = fakes.values()
    site.env |= slack.env | discord.env | desktop.env
    running = asyncio.create_task(site.pinard("doctor", "--live", "--json"))
    await desktop.click(await desktop.popup("pinard doctor"), "close")
    report = (await running).json
    passed = {one["subject"] for one in report["findings"] if one["verdict"] == "ok"}
    steps = (
        "session card",
        "thread",
        "merge card",
        "edit",
        "reaction",
        "upload",
        "download",
        "history",
        "clean-up",
    )
    assert {f"Live {title} {step}" for title in ("Slack", "Discord") for step in steps} <= passed
    assert report["ok"] and "Live popup" in passed and not desktop.showing
    assert (slack.posts(), discord.posts()) == ([], [])
    assert len(slack.calls_to("files.delete")) == len(discord.calls_to("delete_thread")) == 1
    assert not (slack.envelopes or discord.identifies or discord.calls_to("set_commands"))
    # That is the plain doctor's look at the token. The address that it gets is never opened.
    assert len(slack.calls_to("apps.connections.open")) == 1


async def test_ctrl_c_cleans_up_the_post_that_was_under_way_too(fakes, site):
    for name, fake in fakes.items():
        site.env |= fake.env
        fake.delay(CALLS[name].post, 1)
    doctor = await site.start("doctor", "--live", "--json", stdout=subprocess.PIPE)
    for name, fake in fakes.items():
        await fake.until(fake.posts, PATIENCE)
        fake.delay(CALLS[name].delete, 0.2)
    doctor.send_signal(signal.SIGINT)
    await fake.until(lambda: fake.calls_to(CALLS[name].delete), PATIENCE)
    doctor.send_signal(signal.SIGINT)
    said = {one["subject"]: one["text"] for one in json.loads((await doctor.communicate())[0])["findings"]}
    assert doctor.returncode == 1
    for name, fake in fakes.items():
        assert said[f"Live {name.title()}"].startswith("It was interrupted, so these were not tried")
        assert (said[f"Live {name.title()} clean-up"], fake.posts()) == ("All that was sent is deleted.", [])


@pytest.mark.long
async def test_beside_a_running_bot_its_buttons_decide_nothing_and_nobody_is_called(start, site):
    slack = await start()
    slack.delay("chat.update", 3)
    running = asyncio.create_task(site.pinard("doctor", "--live"))
    card = await slack.until(lambda: slack.find(button="Approve and merge"))
    await slack.click("U0LEAD", card, "Approve and merge")
    assert "button" in (await slack.until(lambda: slack.private("U0LEAD")))[0]
    assert slack.open_sockets == 1 and not any(post.pings for post in slack.posts())
    assert "Live Slack clean-up: All that was sent is deleted." in (await running).out
    assert slack.messages() == []


def test_no_sample_button_is_a_command():
    cards = [samples.root(NOW), *(card for _, card in samples.replies(NOW, 2000).values())]
    actions = [button.action for card in cards for button in card.buttons]
    assert len(actions) > 5
    for action in actions:
        with pytest.raises(UsageError):
            parse_action(action)


async def test_a_missing_scope_fails_only_its_step_and_is_named(name, fake, site):
    granted, needed = (
        (fake.scopes, "reactions:write") if name == "slack" else (fake.permissions, "ADD_REACTIONS")
    )
    granted.discard(needed)
    ((step, said),) = (await faults(site)).items()
    assert step == "reaction" and ("reactions:write" in said or "Add Reactions" in said)
    assert fake.posts() == []


async def test_a_post_whose_answer_is_lost_is_found_and_deleted(name, fake, site):
    fake.fail(CALLS[name].post, times=None, status=503, match=ANSWER, after_effect=True)
    assert list(await faults(site)) == ["answer card"]
    assert fake.posts() == []


async def test_a_step_that_hangs_has_a_deadline_and_the_rest_go_on(name, fake, site, monkeypatch):
    monkeypatch.setattr(live, "STEP_SECONDS", 2)
    fake.delay(CALLS[name].edit, 3)
    found = await faults(site)
    assert list(found) == ["edit"] and "no answer in 2 s. Fix: Check the network" in found["edit"]
    assert fake.posts() == []


@pytest.mark.long
async def test_when_its_time_is_up_it_names_the_rest_and_cleans_up(name, fake, site, monkeypatch):
    monkeypatch.setattr(live, "TRY_SECONDS", 2)
    fake.delay(CALLS[name].edit, 3)
    assert "2 s were up, so these were not tried" in (await faults(site))[""]
    assert fake.posts() == []


async def test_a_rate_limit_past_the_deadline_is_named_at_once(fake, site):
    fake.rate_limit(fake.channel, calls=0, seconds=60)
    assert "pause of 60 s. Fix: Wait" in (await faults(site))["session card"]


@pytest.mark.parametrize("name", ["slack"])
async def test_an_app_that_cannot_read_or_upload_is_told_its_scopes_and_still_cleaned_up(fake, site):
    fake.scopes.difference_update({"channels:history", "files:write"})
    found = await faults(site)
    assert "channels:history" in found["history"] and "files:write" in found["upload"]
    assert fake.posts() == []


@pytest.mark.parametrize("name", ["discord"])
async def test_a_card_that_was_taken_and_does_not_read_back_is_named(fake, site):
    trying = asyncio.create_task(faults(site))
    fake.delete(await fake.until(lambda: fake.find(ANSWER), PATIENCE))
    ((step, said),) = (await trying).items()
    assert step == "history" and "lacks the answer card." in said


@pytest.mark.parametrize("name", ["discord"])
async def test_it_works_in_a_forum(fake, site):
    site.configure(chat={"discord": {"channel": fake.add_channel(forum=True)}})
    assert (await faults(site), fake.posts(), len(fake.calls_to("delete_thread"))) == ({}, [], 1)


@pytest.mark.long
async def test_a_rate_limit_is_waited_out(fake, site):
    fake.rate_limit(fake.channel, calls=1, seconds=1)
    assert (await faults(site), fake.posts(), fake.early_calls) == ({}, [], [])


async def test_what_cannot_be_deleted_is_named_with_its_place(name, fake, site):
    fake.fail(CALLS[name].delete, **{"error": "cant_delete_message"} if name == "slack" else {"status": 403})
    said = (await faults(site))["clean-up"]
    (left,) = fake.posts()
    assert said.startswith(f"failed: Not deleted: file ({left.ts if name == 'slack' else left.id}).")
    assert "Fix: Look in http" in said


async def test_a_channel_that_it_cannot_post_in_ends_the_trial(name, fake, site):
    closed = (
        fake.add_channel("C0LEFT", member=False)
        if name == "slack"
        else fake.add_channel(deny=["SEND_MESSAGES"])
    )
    site.configure(chat={name: {"channel": closed}})
    found = await faults(site)
    assert list(found) == ["session card", ""] and "not tried: thread, link" in found[""]
    assert "/invite" in found["session card"] or "Send Messages" in found["session card"]
    site.configure(chat={})
    assert f"Set `chat.{name}.channel`" in (await faults(site))[""]


async def test_a_platform_that_is_down_is_named(name, fake, site, monkeypatch):
    monkeypatch.setattr(live, "STEP_SECONDS", 1)
    fake.fail(CALLS[name].sign_in, times=None, status=503)
    assert "HTTP 503. Fix: Check the network" in (await faults(site))["sign-in"]


@pytest.mark.parametrize("name", ["discord"])
async def test_a_thread_stays_if_discord_will_not_delete_it_or_someone_has_replied(fake, site):
    fake.permissions.discard("MANAGE_THREADS")
    said = (await faults(site))["clean-up"]
    assert said.startswith("warning") and "Manage Threads" in said and fake.posts() == []

    fake.permissions.add("MANAGE_THREADS")
    fake.delay("update_message", 1)
    trying = asyncio.create_task(faults(site))
    await fake.until(lambda: fake.find(ANSWER), PATIENCE)
    await fake.say("1001", "What is this?", thread=fake.messages()[-1])
    assert "Someone has replied" in (await trying)["clean-up"]
    assert len(fake.calls_to("delete_thread")) == 1
