"""Puppets as conductors, calling their tools through the real MCP server."""

import pytest

from pinard_core.bus.subjects import NOTIFICATIONS
from pinard_core.model.events import Answer, TurnEnded
from pinard_core.model.sessions import REGISSEUR, Session, workers_in
from tests.agent_side.conductor_tools.orders import MAITRE, QUIET, order, told, tool
from tests.support.gitlab import propose, use_gitlab
from tests.support.site import eventually
from tests.support.streams import stored


def workers(site):
    return workers_in(site.view.live(Session))


async def warnings(site):
    sent = await stored(site, NOTIFICATIONS, site.bus.subjects.notifications())
    return [news["message"] for _, news in sent if "may be in a loop" in news["message"]]


async def test_a_maitre_acts_in_its_parcelle_and_is_refused_outside_it(site):
    await site.up(conductors=QUIET)
    own, other = await site.spawn("Greet\n!commit a.txt hello"), await site.spawn("Wait", parcelle="web")
    approval = await site.ask("needs_approval")
    outside = [
        tool("kill", session=other),
        tool("send", session=other, text="Stray words"),
        tool("events", session=other),
        tool("spawn", vigne="api", task="Stray task", parcelle="web"),
    ]
    said = await told(site, MAITRE, *outside, tool("propose_plan", title="Mine", tasks=[]))
    assert said.count("is outside your parcelle, api") == len(outside)
    assert "There is no tool 'propose_plan'" in said

    said = await told(
        site,
        MAITRE,
        tool("list"),
        tool("diff", session=own, path="a.txt"),
        tool("acknowledge", ask=approval.id),
        tool("send", session=own, text="Welcome words"),
    )
    assert ("failed" in said, own in said, other in said, "+hello" in said) == (False, True, False, True), (
        said
    )
    await site.prompted("Welcome words")
    seen = await site.ask("needs_approval", lambda ask: ask.seen_by)
    assert seen.seen_by == (f"{MAITRE} for tester",)
    assert workers(site).keys() == {own, other}

    def refused():
        return [entry["action"] for entry in site.audit() if entry["refused"] and MAITRE in entry["who"]]

    await eventually(lambda: refused() == ["kill", "send", "events", "spawn"], "each refusal is audited")


@pytest.mark.long
async def test_a_conductor_has_no_more_than_the_role_behind_its_turn(site):
    await site.up(conductors=QUIET, people={"boss": {"role": "admin"}, "guest": {"role": "viewer"}})
    id = await site.spawn("Begin")
    add = tool("schedule", action="add", name="deps", vigne="api", cron="0 9 1 1 *", prompt="Update")
    said = await told(site, REGISSEUR, tool("list"), tool("kill", session=id), by="guest", surface="slack")
    assert id in said
    assert "guest, for whom you act, is only viewer" in said
    assert "no person asked you" in await told(site, REGISSEUR, add, by="boss", type="news")
    await told(site, REGISSEUR, tool("send", session=MAITRE, text=f"Do it\n{add}"), by="boss")
    await site.event(MAITRE, Answer, lambda answer: "no person asked you" in answer.text)
    assert "Added deps" in await told(site, MAITRE, add, by="boss")

    said = await told(
        site,
        MAITRE,
        tool("schedule", action="list"),
        tool("btw", session=id, text="Any trouble?"),
        tool("interrupt", session=id),
        tool("events", session=id),
        tool("report", text="All is well"),
        tool("kill", session=id),
    )
    assert "failed" not in said
    assert all(words in said for words in ("deps (api", "btw: echo:", "agent_answer")), said
    await site.prompted(f"{MAITRE} reports:\n> All is well")
    await site.session(id, state="terminated")


@pytest.mark.long
async def test_caps_stop_a_loop_across_restarts_and_the_team_is_told_once(site):
    await site.up(conductors=QUIET | {"max_spawns_per_hour": 2, "max_calls_per_turn": 4})
    first, second, third = (tool("spawn", vigne="api", task=f"Task {n}") for n in range(3))
    said = await told(site, REGISSEUR, first, first, second, third, type="news")
    assert (said.count("Starting"), said.count("cap of 2 spawns an hour")) == (3, 1), said
    await eventually(lambda: warnings(site))
    await site.crash("daemon")
    await site.spawn("The daemon is back")
    assert "cap of 2 spawns" in await told(site, REGISSEUR, third, type="news")
    assert (len(workers(site)), len(await warnings(site))) == (3, 1)

    lifting = await order(site, REGISSEUR)
    ended = await site.event(REGISSEUR, TurnEnded, lambda end: end.message == lifting)
    await site.session(REGISSEUR, lambda session: session.last_event >= ended.seq)
    assert "Starting" in await told(site, REGISSEUR, third, type="news")

    turn = await order(site, REGISSEUR, *[tool("list")] * 5, "!wait for-ever")
    await site.event(REGISSEUR, TurnEnded, lambda end: (end.message, end.outcome) == (turn, "interrupted"))
    assert "4 calls in a turn" in (await warnings(site))[1]


@pytest.mark.long
async def test_a_conductor_that_keeps_waking_another_is_stopped(site):
    await site.up(conductors=QUIET | {"max_messages_per_hour": 2})
    await site.spawn("Begin")
    said = await told(site, MAITRE, *(tool("report", text=f"Again {n}") for n in range(4)), type="news")
    assert (said.count("Queued"), said.count("cap of 2 messages an hour")) == (2, 2)
    assert len(await eventually(lambda: warnings(site))) == 1


@pytest.mark.long
async def test_a_conductor_vouches_for_no_issue_and_tracks_a_merge_request(site, gitlab):
    project = use_gitlab(site, gitlab)
    await site.up(conductors=QUIET)
    sound = project.open_issue("lead", "Sound title", assignee="")
    strange = project.open_issue("stranger", "Strange title", assignee="")
    request = propose(project)
    said = await told(
        site,
        REGISSEUR,
        tool("read_issue", vigne="api", number=strange.iid),
        tool("spawn", vigne="api", issue=strange.iid),
        tool("spawn", vigne="api", task=f"#{strange.iid}"),
        tool("spawn", vigne="api", issue=sound.iid),
        *[tool("create_issue", vigne="api", title="A new one")] * 2,
        tool("track_mr", vigne="api", number=request.iid),
    )
    assert (said.count("spawn failed"), said.count("failed")) == (2, 2), said
    assert said.count(f"Created issue #{strange.iid + 1}:") == 2
    assert f"looks after !{request.iid}" in said
    await site.prompted("Sound title")
    assert "Strange title" not in said + "".join(site.prompts)
    assert {session.issue for session in workers(site).values()} == {sound.iid, None}
