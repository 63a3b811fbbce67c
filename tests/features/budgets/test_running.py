"""Budgets, in Slack and across a restart."""

import pytest

from pinard_core.model.events import TurnStarted
from tests.journeys.slack.talk import LEAD, said, told


async def test_a_budget_warns_then_holds_its_sessions_behind_one_ask(start, site):
    slack = await start(budgets={"vigne": "$5"})
    spender, silent = await site.spawn("!spend 1000 4"), await site.spawn("hello")
    await slack.until(lambda: said(slack, "Today's budget for api is running low: $4.00 of $5.00"))
    await slack.until(lambda: said(slack, "puppet reports no cost"))
    await site.send(spender, "!spend 500 2")
    ask = await site.ask("shared_budget")
    await site.session(silent, status="waiting")
    await site.send(silent, "kept for later")
    await site.crash("daemon")
    await site.session(await site.spawn("held from the start"), status="waiting", launch=0)

    await slack.command("U0VIEWER", "cost session")
    answer = await told(slack, "U0VIEWER", "at least $6.00")
    assert f"{spender}: $6.00, 1,500 tokens" in answer
    assert f"{silent}: cost unknown, tokens unknown" in answer
    assert [each.id for each in site.asks()] == [ask.id]
    assert len(await site.events(silent, TurnStarted)) == 1

    card = await slack.until(lambda: slack.find("Allow more lets it reach $11.00"))
    await slack.click(LEAD, card, "Allow more")
    await site.prompted("kept for later")
    assert len(said(slack, "running low")) == 1

    site.configure(budgets={"session": "1k tokens"})
    await site.decide(await site.ask("budget", lambda ask: ask.session == spender), "kill")
    await site.session(spender, state="terminated")
    [person] = (await site.pinard("cost", "person", "--json")).json["by"]["person"]
    assert (person["usd"], person["tokens"], person["usd_partial"]) == (6, 1500, True)


@pytest.mark.long
async def test_a_new_day_releases_its_budgets_sessions(site):
    # These zones are 25 hours apart, so they never share a date.
    await site.up(runtime="process", budgets={"day": "$5", "timezone": "Pacific/Pago_Pago"})
    id = await site.spawn("!spend 10 6")
    ask = await site.ask("shared_budget")
    await site.send(id, "kept for tomorrow")
    site.configure(budgets={"day": "$5", "timezone": "Pacific/Kiritimati"})
    assert "No longer needed" in (await site.closed(ask)).outcome
    await site.prompted("kept for tomorrow")

    # A side question counts too.
    site.configure(budgets={"day": "1k tokens", "timezone": "Pacific/Kiritimati"})
    await site.btw(id, "!spend 1200")
    await site.ask("shared_budget", lambda new: new.id != ask.id)
    assert (await site.session(id, status="waiting")).usage.tokens == 1210
