import pytest

from pinard_core.model.events import Answer
from tests.features.grants.support import waiting
from tests.journeys.surfaces.platforms import OnSlack
from tests.journeys.surfaces.team import start
from tests.support.site import eventually


async def test_one_card_for_many_decides_what_it_showed_and_a_grant_outlives_a_restart(site, slack):
    await start(site, slack=slack)
    chat, run = await OnSlack(slack).ready(), "!run echo shared"
    first = await chat.spawn(f"First\n{run}")
    card = await chat.posted(first, "echo shared", button="Allow")
    second = await chat.spawn(f"Second\n{run}")
    await chat.posted(first, "Second", button="Allow all 2")
    lead = await waiting(site, first.session)
    third = await chat.spawn(f"Third\n{run}")
    assert await chat.posted(first, "Third", button="Allow all 3") is card
    assert not chat.posts(second, "The agent wants") + chat.posts(third, "The agent wants")

    await site.crash("daemon")
    # The button as it was drawn before the third came.
    await site.decide(lead, "allow-all-1")
    for thread in (first, second):
        await site.event(thread.session, Answer)
    late = await chat.posted(third, "echo shared", button="Allow")
    assert [ask.session for ask in site.asks()] == [third.session]

    await chat.spawn(f"Fourth\n{run}\n{run} && echo more")
    await chat.posted(third, "Fourth", button="Allow all 2")
    await chat.click(late, "Always in api for 8 hours")
    await chat.closed(late, "It also allowed what was waiting in “Fourth”")
    compound = await site.ask("permission", lambda ask: "more" in ask.parts[0].text)
    await site.decide(compound, "deny")

    await site.crash("daemon")
    await site.send(first.session, f"{run}\n!run echo next")
    await site.decide(await site.ask("permission", lambda ask: "next" in ask.parts[0].text), "deny")
    (grant,) = (await site.pinard("grants", "--json")).json
    assert (grant["scope"], grant["detail"], grant["by"]) == ("vigne", "echo shared", "lead")
    await chat.command("grants")
    await chat.click(await chat.told("echo shared", f"Revoke {grant['id']}"), f"Revoke {grant['id']}")
    await chat.told("Revoked grant")
    await site.send(second.session, run)
    await waiting(site, second.session)
    await eventually(
        lambda: (
            [e["action"] for e in site.audit() if e["target"] == grant["id"]][:2]
            == ["granted", "grant_revoked"]
        )
    )


@pytest.mark.long
async def test_each_can_be_chosen_and_always_offers_a_wider_scope(site, slack):
    await start(site, slack=slack)
    chat = await OnSlack(slack).ready()
    threads = []
    for name in ("First", "Second", "Third"):
        threads.append(await chat.spawn(f"{name}\n!run echo each"))
        await waiting(site, threads[-1].session)
    first, second, third = threads
    await chat.click(await chat.posted(first, "Third", button="Allow all 3"), "Choose for each")
    await chat.click(await chat.posted(second, "echo each", button="Deny"), "Deny")
    assert "denied" in (await site.event(second.session, Answer)).text
    await chat.click(await chat.posted(first, "echo each", button="Always allow"), "Always allow")
    offer = await chat.told("holds in session", "All of api for 1 hour")
    assert [ask.session for ask in site.asks()] == [third.session]
    await chat.click(offer, "All of api for 1 hour")
    await chat.told("waiting in “Third”")
    assert "denied" not in (await site.event(third.session, Answer)).text


@pytest.mark.long
async def test_a_rule_is_offered_once_and_grants_expire(site):
    await site.up(grants={"offer_after": 2})
    id = await site.spawn("!run echo often\n" * 5)
    seen = []

    async def request():
        seen.append(await site.ask("permission", lambda ask: ask.id not in [each.id for each in seen]))
        return seen[-1]

    for _ in range(3):
        await site.decide(await request(), "allow")
    fourth = await request()
    (offer,) = site.asks("rule")
    assert (await site.pinard("grants", "--json")).json == []
    await site.decide(offer, "accept")
    assert offer.id in (await site.closed(fourth)).outcome
    await site.session(id, state="idle")
    await site.pinard("grants", "set", offer.id, "session", "1s")
    await eventually(lambda: any(entry["action"] == "grant_ended" for entry in site.audit()))

    await site.send(id, "!run echo often")
    last = await request()
    assert "did not understand" in (await site.pinard("decide", last.id, "always", "soon", status=2)).err
    await site.decide(last, "allow")
    await site.session(id, state="idle")
    assert site.asks() == []


@pytest.mark.long
async def test_in_a_crowded_project_the_card_stands_in_the_channel(site, slack):
    await start(site, slack=slack, runtime="process")
    chat = await OnSlack(slack).ready()
    for _ in range(4):
        await site.spawn("Rest")
    fifth = await chat.spawn("Fifth\n!run echo crowded")
    card = await slack.until(lambda: next((m for m in slack.posts() if "Deny" in m.buttons), None))
    assert not card.thread_ts
    assert "Fifth · ask" in card
    await chat.click(card, "Allow")
    assert "denied" not in (await site.event(fifth.session, Answer)).text
