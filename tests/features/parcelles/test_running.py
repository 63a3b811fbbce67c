"""Parcelles in the whole system."""

import pytest

from pinard_core.model.errors import Refused
from pinard_core.model.sessions import Session
from tests.journeys.slack.talk import LEAD, told
from tests.support.gitlab import use_gitlab


async def merge(site, id):
    await site.decide(await site.ask("needs_approval", lambda ask: ask.session == id), "approve")
    await site.session(id, state="done", status="merged")


async def test_a_cuvee_gathers_work_and_is_fixed_and_delivered_on_the_local_forge(site):
    site.configure()
    await site.pinard("parcelle", "create", "auth", "cuvee/auth")
    await site.up()
    await merge(site, await site.spawn("!commit a.txt one", parcelle="Auth"))
    assert not (site.repo / "a.txt").exists()

    id = (await site.pinard("parcelle", "deliver", "auth")).out.strip()
    first = await site.ask("needs_approval")
    await site.send(id, "!commit b.txt two")
    await site.closed(first)
    await merge(site, id)
    assert [(site.repo / name).read_text() for name in ("a.txt", "b.txt")] == ["one", "two"]


@pytest.mark.long
async def test_a_cuvee_is_delivered_once_on_gitlab(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up()
    assert "no cuvée to deliver" in (await site.pinard("parcelle", "deliver", "api", status=1)).err
    await site.pinard("parcelle", "target", "api", "cuvee/one")
    api.push("cuvee/one", {"a.txt": "one"})
    first, again = [(await site.pinard("parcelle", "deliver", "api")).out.strip() for _ in range(2)]
    assert (first, len(api.merge_requests)) == (again, 1)
    await site.session(first, branch="cuvee/one", target="main", state="idle")


@pytest.mark.long
async def test_a_channel_gives_its_spawns_to_its_parcelle_and_shows_its_sessions(slack, site):
    async def typed(user, text, answer):
        await slack.command(user, text, channel="C0AUTH")
        return await told(slack, user, answer)

    slack.add_channel("C0AUTH")
    await typed(LEAD, "parcelle create auth cuvee/auth", "auth is ready")
    await typed(LEAD, "parcelle bind auth", "you need the admin role")
    await typed("U0ADMIN", "parcelle bind auth", "join auth")
    await slack.command(LEAD, "spawn api !say here", channel="C0AUTH")
    await slack.until(lambda: slack.find("say here"))
    id = await site.spawn("!say elsewhere", parcelle="auth")
    assert (await slack.until(lambda: slack.find("say elsewhere"))).channel == "C0AUTH"
    await typed("U0VIEWER", "parcelles", "auth: 2 sessions · into cuvee/auth · slack:C0AUTH")
    await site.session(id, state="idle")
    await typed(LEAD, "parcelle deliver auth", "nothing to deliver")

    await typed(LEAD, "parcelle archive api", "Archived api")
    with pytest.raises(Refused, match="archived"):
        await site.spawn("!say no", target_branch="main")
    assert len(site.view.live(Session)) == 2
    listed = (await site.pinard("parcelles", "--json")).json
    assert [(row["name"], row["status"]) for row in listed] == [("auth", "active"), ("api", "archived")]
