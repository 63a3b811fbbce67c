"""Incidents and collisions on the whole system."""

import pytest

from tests.journeys.gitlab.watching import times_told
from tests.journeys.slack.talk import click
from tests.support.gitlab import merge_request, use_gitlab
from tests.support.site import eventually

# The fixer's task quotes the log, and the puppet obeys it.
CHECK = (
    "grep -q fine state || { echo FAILED state in $PWD at $(date +%T); echo '!commit state fine'; exit 1; }"
)
UPDATE = "The checks of main pass again"


async def test_a_broken_branch_is_one_ask_and_one_fixer_across_a_restart(site, start):
    site.commit("state", "broken")
    # Only the run of the branch itself, which has no task's file, prints the cure.
    check = CHECK.replace("echo '!commit", "ls task-* >/dev/null 2>&1 || echo '!commit")
    slack = await start(vigne={"tests": check}, runtime="process", incidents={"sessions": 2})
    first = await site.spawn("!commit task-a one")
    await site.prompted("The pipeline failed")
    assert site.asks() == []
    await site.session(first, status="ci_failed")
    second = await site.spawn("!commit task-b two")
    ask = await site.ask("incident", lambda ask: "fail on main" in ask.title)
    for id in (first, second):
        await site.session(id, lambda s: s.merge_request.failures == 0, status="ci_failed")
    assert (ask.about["sessions"].split(), len(site.asks())) == (sorted((first, second)), 1)

    await site.crash("daemon")
    await click(slack, ask, "Spawn a fixer")
    await site.decide(await site.ask("needs_approval"), "approve")
    await eventually(lambda: times_told(site, UPDATE) == 2, "both are told to update")
    assert times_told(site, "Fix the failing checks of main") == 1
    assert sum("The pipeline failed" in p and "!commit" not in p for p in site.prompts) == 1


@pytest.mark.long
async def test_on_a_server_dismissing_releases_and_anyone_may_mend_the_target(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up(runtime="process", incidents={"sessions": 2}, vigne={"circuit_breaker": 1})
    ids, requests = [], []
    for number in (1, 2):
        ids.append(await site.spawn(f"!commit {number}.txt text"))
        requests.append(await merge_request(api, number))

    async def fail(which, log):
        run = api.run_pipeline(requests[which], "failed", log=log)
        await site.session(
            ids[which], lambda s: s.merge_request and f"-{run.id}-" in s.merge_request.seen.pipeline.id
        )

    await fail(0, "no disk left after 3 s")
    await fail(0, "no disk left after 4 s")
    breaker = await site.ask("circuit_breaker")
    await fail(1, "no disk left after 70 s")
    ask = await site.ask("incident")
    assert "part of an incident" in (await site.closed(breaker)).outcome
    await site.decide(ask, "dismiss")
    await site.prompted("after 4 s")
    await site.prompted("after 70 s")
    assert times_told(site, "no disk left") == 3

    for which in (0, 1):
        await site.session(ids[which], lambda s: s.merge_request.failures == 1)
    api.run_pipeline("main", "failed", log="bad lock file")
    await fail(0, "bad lock file")
    ask = await site.ask("incident", lambda ask: "fail on main" in ask.title)
    await fail(1, "a mistake of its own")
    await site.ask("circuit_breaker", lambda ask: ask.session == ids[1])
    api.push("main", {"lock": "good"})
    api.run_pipeline("main", "success")
    assert "pass again" in (await site.closed(ask)).outcome
    await site.prompted(UPDATE)
    session = await site.session(ids[0])
    assert site.git("show", f"{session.target_ref}:lock", cwd=session.workspace) == "good"
    assert times_told(site, UPDATE) == 1


@pytest.mark.long
async def test_a_held_failure_is_sent_when_its_time_is_up(site):
    check = "! ls task-* >/dev/null || { echo no network; false; }"
    await site.up(runtime="process", incidents={"sessions": 2, "hold_minutes": 0.02}, vigne={"tests": check})
    for name in "ab":
        await site.spawn(f"!commit task-{name} text")
    ask = await site.ask("incident")
    assert "not mended within" in (await site.closed(ask)).outcome
    await eventually(lambda: times_told(site, "The pipeline failed") == 2, "both have the failure")


@pytest.mark.long
async def test_sessions_that_wait_for_a_fixer_are_not_stalled(site):
    shared = "! ls task-* >/dev/null 2>&1 || { echo no network; false; }"
    check = f"if [ -e own ]; then echo its own fault; false; else {shared}; fi"
    await site.up(runtime="process", incidents={"sessions": 2}, vigne={"tests": check})
    for name in "ab":
        await site.spawn(f"!commit task-{name} text")
    await site.decide(await site.ask("incident"), "fix")
    # Its clock starts last, so the others' have run out when it is asked about.
    other = await site.spawn("!commit own text")
    await site.ask("checks_stalled", lambda ask: ask.session == other)
    assert [ask.session for ask in site.asks()] == [other]
