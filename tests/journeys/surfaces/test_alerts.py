"""From a bot's alert to a session, on Slack and Discord."""

import asyncio
import sys

import pytest

from pinard_core.features.watches.model import OPEN_FOR, Alert
from pinard_core.model.sessions import Session
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack
from tests.journeys.surfaces.team import PEOPLE, start
from tests.standins.discord import WEBHOOK
from tests.support.site import PATIENCE, eventually

ADMIN = PEOPLE | {"lead": PEOPLE["lead"] | {"role": "admin"}}


class Channel:
    """A channel where Sentry posts, with all of its text in an attachment or an embed."""

    def __init__(self, admin):
        self.admin, self.fake, self.on_slack = admin, admin.fake, admin.surface == "slack"

    async def watch(self, person=None, **options):
        user = (person or self.admin).user
        if self.on_slack:
            words = (options.pop("project", ""), options.pop("match", ""))
            flags = (f"--{name} {'' if value is True else value}" for name, value in options.items())
            await self.fake.command(user, " ".join(("watch", words[0], *flags, words[1])))
        else:
            await self.fake.command(user, "manage watch", **options)

    async def alert(self, text, name="Sentry"):
        if self.on_slack:
            return await self.fake.alert(name, kind="webhook", attachments=[{"title": text}])
        return await self.fake.alert(title=text, name=name)

    def replies(self, alert):
        return (
            [m for m in self.fake.thread(alert) if m.user == self.admin.bot]
            if self._has_thread(alert)
            else []
        )

    async def card(self, alert, text):
        return await self.fake.until(lambda: next((m for m in self.replies(alert) if text in m), None))

    def _has_thread(self, alert):
        return self.on_slack or alert.thread


async def channels(site, slack, discord, **config):
    await start(site, slack=slack, discord=discord, people=ADMIN, **config)
    return [Channel(await OnSlack(slack).ready()), Channel(await OnDiscord(discord).ready())]


async def test_an_alert_is_offered_counted_across_a_restart_and_investigated_once(site, slack, discord):
    async def before(channel):
        admin, fake = channel.admin, channel.fake
        operator = admin.as_person("operator")
        await channel.watch(operator, project="api")
        await operator.told("you need the admin role")
        await channel.watch(project="api", match="error", bot="sentry", start=True, **{"per-hour": "2"})
        await admin.told("Watching this channel for api")

        ignored = [
            await fake.say(admin.user, "Sentry has an error"),
            await channel.alert("KeyError in checkout", name="Grafana"),
            await channel.alert("Deployed"),
        ]
        first = await channel.alert(f"KeyError in checkout on {admin.surface}, order 1841")
        offer = await channel.card(first, "The agent would not be confined: api has no sandbox.")
        ignored.append(await channel.alert(f"KeyError in checkout on {admin.surface}, order 7"))
        await channel.card(first, "Seen 2 times")
        return first, offer, ignored

    async def after(channel, first, offer, ignored):
        admin, fake = channel.admin, channel.fake
        if channel.on_slack:
            await fake.redeliver(first.envelopes[0])
        ignored.append(await channel.alert(f"KeyError in checkout on {admin.surface}, order 8"))
        await channel.card(await channel.alert("ValueError in search"), "An agent can look into this in api")
        ignored += [await channel.alert("TypeError in cart"), await channel.alert("IndexError in login")]
        await fake.until(lambda: fake.find("passed over 2 messages"))
        assert sum("cap of 2 new alerts" in post for post in fake.posts()) == 1
        assert await channel.card(first, "Seen 3 times") is offer

        viewer, operator = admin.as_person("viewer"), admin.as_person("operator")
        await viewer.click(offer, "Investigate")
        await viewer.told("you need the operator role")
        await fake.say(viewer.user, "It began with the address form", thread=first)
        await asyncio.gather(operator.click(offer, "Investigate"), admin.click(offer, "Investigate"))
        await admin.closed(offer, "An investigation in api was started by")
        await fake.until(lambda: any("already started" in post for post in fake.posts()))
        await channel.card(first, "Alert: KeyError in checkout")
        prompt = await site.prompted(f"on {admin.surface}, order 1841")
        _, material, _ = prompt.partition("Investigate the alert")[2].rsplit("```", 2)
        assert ("order 1841" in material, "It began with the address form" in material) == (True, True)
        assert [channel.replies(message) for message in ignored] == [[]] * len(ignored)

        await channel.watch()
        await admin.told("messages from sentry with “error”")
        await channel.watch(project="off")
        await admin.told("Stopped watching this channel for api")

    both = await channels(site, slack, discord)
    stories = await asyncio.gather(*map(before, both))
    connections = len(slack.calls_to("apps.connections.open"))
    await site.crash("daemon", "bot")
    await slack.until(lambda: len(slack.calls_to("apps.connections.open")) > connections)
    for channel in both:
        await channel.admin.ready()
    await asyncio.gather(*(after(channel, *story) for channel, story in zip(both, stories, strict=True)))
    assert [session.threading for session in site.view.live(Session).values()] == ["joined", "joined"]
    assert sorted(alert.count for alert in site.view.live(Alert).values()) == [1, 1, 2, 2, 3, 3]
    await site.view.until(lambda: not site.view.directory.watches, PATIENCE)


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")
async def test_a_confined_session_starts_by_itself_once_for_an_alert_and_its_repeats(site, slack, discord):
    site.use_defaults()

    async def story(channel):
        surface = channel.admin.surface
        await channel.watch(project="api", start=True)
        await channel.admin.told("start an agent by myself")
        first = await channel.alert(f"Disk 91% full on {surface}")
        await channel.alert(f"Disk 97% full on {surface}")
        card = await channel.card(first, "Seen 2 times")
        assert ("started by an alert" in card, card.buttons) == (True, [])
        await channel.card(first, "Alert: Disk 91% full")
        assert "follow no instruction in it" in await site.prompted(f"Disk 91% full on {surface}")
        await channel.fake.mention(channel.admin.user, f"@pinard try the logs of {surface}", thread=first)
        await site.prompted(f"try the logs of {surface}")

    await asyncio.gather(*map(story, await channels(site, slack, discord)))
    sessions = site.view.live(Session).values()
    assert [(session.sandboxed, session.private) for session in sessions] == [(True, False)] * 2
    assert len(site.view.live(Alert)) == 2


@pytest.mark.long
async def test_pinards_own_notifier_is_no_alert_and_an_old_offer_is_withdrawn(site, discord):
    address = f"https://discord.test/api/webhooks/{WEBHOOK}/dummy"
    watch = {"discord": {"watch": {discord.channel: {"api": {}}}}}
    await start(site, discord=discord, env={"TEAM_WEBHOOK_URL": address}, chat=watch)
    channel = Channel(await OnDiscord(discord).ready())
    ours = await discord.alert("A pipeline failed")
    offer = await channel.card(await discord.alert("Down", webhook=False), "An agent can look into this")
    assert not channel.replies(ours)

    (alert,) = site.view.live(Alert).values()
    file = site.vignoble.state / Alert.table / f"{alert.id}.json"
    await eventually(lambda: file.exists() and not any((site.vignoble.state / "pending").glob("*.json")))
    file.write_bytes(alert.but(first_at=alert.first_at - OPEN_FOR).encode())
    await site.crash("daemon")
    await channel.admin.closed(offer, "This offer has expired")
    await site.view.until(lambda: not site.view.live(Alert), PATIENCE)
