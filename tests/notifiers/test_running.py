import pytest

from tests.notifiers.endpoint import SECRET
from tests.support.site import eventually


async def test_each_notifier_is_tried_with_nothing_running(site, endpoint):
    site.configure(notifiers={"slack": None, "discord": {"priorities": "urgent"}, "webhook": None})
    site.env |= {"SLACK_WEBHOOK_URL": f"{endpoint.url}/private", "DISCORD_WEBHOOK_URL": endpoint.url}
    endpoint.answers["/private"] = [{"status": 404, "text": "no_service"}]
    assert sorted((await site.pinard("notify", "--test", status=1)).out.splitlines()) == [
        "discord: accepted.",
        "slack: failed. It answered 404 Not Found. no_service",
        "webhook: failed. WEBHOOK_URL is not set. Put it in the vignoble's .env.",
    ]


async def test_the_first_notifier_of_a_running_vignoble_hears_of_its_sessions(site, endpoint):
    await site.up()
    (site.root / ".env").write_text(f"WEBHOOK_URL={endpoint.url}/a\nWEBHOOK_SECRET={SECRET}\n")
    site.configure(notifiers={"webhook": {"vignes": "api"}})
    await eventually(lambda: site.bus.notes.keys("notifier.*"))
    id = await site.spawn("!commit a.txt hello")
    ask = await site.ask("needs_approval")
    await endpoint.got("/a", ask.title)
    await site.decide(ask, "approve")
    await eventually(lambda: "mr_merged" in [alert["event"] for alert in endpoint.alerts("/a")])
    told = sorted((alert["event"], alert["session"]) for alert in endpoint.alerts("/a"))
    assert told == [(event, id) for event in ("mr_merged", "mr_opened", "needs_approval", "turn_finished")]


@pytest.mark.long
async def test_crashes_lose_no_alert_and_edits_are_followed(site, endpoint):
    env = {"WEBHOOK_URL": f"{endpoint.url}/a", "B_WEBHOOK": f"{endpoint.url}/b", "WEBHOOK_SECRET": SECRET}
    endpoint.answers["/a"] = [{"status": 503}]
    await site.up(env, notifiers={"webhook": None})
    await site.pinard("notify", "one")

    async def problems():
        return (await site.pinard("status", "--json")).json["problems"]

    [problem] = await eventually(problems)
    assert (problem["component"], "503" in problem["text"]) == ("notifiers", True)
    await site.crash("notifiers", "bus")
    await eventually(lambda: site.bus.connection.connected)
    endpoint.answers, endpoint.posts = {}, []
    await endpoint.got("/a", "one")
    site.configure(notifiers={"other": {"plugin": "webhook", "url_env": "B_WEBHOOK"}})
    await eventually(lambda: site.bus.notes.keys("notifier.other"))
    await site.pinard("notify", "two")
    assert await endpoint.got("/b", "two") == ["two"]
    assert "two" not in endpoint.titles("/a")
    assert await site.stop() == 0
