from tests.journeys.slack.talk import LEAD, spawn, told
from tests.support.gitlab import PEOPLE, merge_request, use_gitlab
from tests.support.site import eventually


async def test_the_record_of_a_merge_across_a_crash(site, gitlab, start):
    api = use_gitlab(site, gitlab, ci=False)
    slack = await start(people=PEOPLE)
    root = await spawn(slack, "!commit a.txt one")
    mr, ask = await merge_request(api), await site.ask("needs_approval")
    await eventually(lambda: root.ts.replace(".", "") in mr.description, "the thread's link")
    api.edit(mr, "lead", description=f"{mr.description}\n\nMind the cache.")
    await site.crash("daemon")

    await slack.command("U0VIEWER", f"why {ask.session[-6:]}")
    assert f"decide {ask.id} approve" in await told(slack, "U0VIEWER", "needs approval")
    await slack.command(LEAD, f"decide {ask.id} approve")
    await eventually(lambda: "Approved by lead." in mr.description and mr.state == "merged", "the approver")
    assert "Asked for by lead" in mr.description and mr.description.endswith("Mind the cache.")
    await slack.command("U0VIEWER", "audit who=lead action=decide")
    assert "spawn" not in await told(slack, "U0VIEWER", "lead · slack · decide")
    await slack.command("U0VIEWER", "help audit")
    await told(slack, "U0VIEWER", "audit verify")

    await site.stop()
    assert (await site.pinard("audit", "--action", "spawn", "--json")).json["who"] == "lead"
    assert "is whole" in (await site.pinard("audit", "--verify")).out
    assert "merged" in (await site.pinard("why", ask.session)).out
