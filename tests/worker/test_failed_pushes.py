"""No failed push leaves a session quiet."""

import pytest
from pydantic import ValidationError

from pinard_core.config.schema import Vigne
from pinard_core.features.pushes.model import next_step
from pinard_core.model.sessions import PushTries, Runtime, State, Work
from tests.support.gitlab import merge_request, use_gitlab
from tests.support.records import NOW, a_session

RULES = """#!/bin/sh
read old new ref
case $ref in refs/heads/bot/*) ;; *) echo "Branch name does not follow the pattern"; exit 1;; esac
"""


@pytest.mark.parametrize(
    ("problem", "changes", "expected"),
    [
        ("refused", {}, ("tell", 0)),
        ("refused", {"push_tries": PushTries(told=("workspace",))}, ("tell", 0)),
        ("refused", {"push_tries": PushTries(told=("refused",))}, ("ask", 0)),
        ("workspace", {"last_turn": "interrupted"}, ("ask", 0)),
        ("", {"runtime": Runtime.STOPPED, "reason": "parked"}, ("retry", 10)),
        ("", {"push_tries": PushTries(retries=2)}, ("retry", 180)),
        ("", {"push_tries": PushTries(retries=3)}, ("ask", 0)),
        ("", {"push_tries": PushTries(pending=True)}, None),
        ("", {"state": State.WORKING}, None),
    ],
)
def test_a_failed_push_goes_to_the_agent_or_is_retried_and_then_to_a_person(problem, changes, expected):
    session = a_session(state=State.IDLE, reason="turn_ended", runtime=Runtime.RUNNING, last_turn="finished")
    due = next_step(session.but(work=Work(push_error="No.", push_problem=problem), **changes))
    assert (due and (due[0], (due[1] - NOW).total_seconds())) == expected


@pytest.mark.parametrize("prefix", ["-x/", "a b/", "/bot", "a//", "a.lock/", "x" * 150])
def test_a_prefix_that_git_would_refuse_is_refused(prefix):
    with pytest.raises(ValidationError, match="start of a branch's name"):
        Vigne(path="/nowhere", branch_prefix=prefix)


async def test_a_push_rule_is_quoted_to_the_agent_then_a_person_who_can_set_the_prefix(site, gitlab):
    api = use_gitlab(site, gitlab)
    hook = api.repository.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(RULES)
    hook.chmod(0o755)
    await site.up()
    id = await site.spawn("!do git branch -m fix\n!commit a.txt one")
    await site.prompted("does not follow the pattern")
    first = await site.ask("push_failed")
    assert "does not follow the pattern" in first.parts[0].text
    await site.decide(first, "retry")
    second = await site.ask("push_failed", lambda ask: ask.id != first.id)
    await site.pinard("config", "set", "branch_prefix", "bot/")
    assert (await merge_request(api)).source_branch == f"bot/{id}"
    await site.closed(second)


@pytest.mark.long
@pytest.mark.parametrize("confined", [True, False])
async def test_the_work_of_an_agent_that_renames_its_branch_goes_on_to_a_card(site, confined):
    if confined:
        site.use_defaults()
    await site.up()
    id = await site.spawn("!commit a.txt one")
    first = await site.ask("needs_approval")
    await site.send(id, "!do git branch -m fix\n!commit b.txt two")
    await site.decide(await site.ask("needs_approval", lambda ask: ask.id != first.id), "approve")
    await site.session(id, status="merged", state="done")
    assert site.git("show", "main:b.txt") == "two"


@pytest.mark.long
async def test_a_card_stays_while_its_branch_is_renamed(site):
    await site.up(poll_seconds=0.2)
    id = await site.spawn("!commit a.txt one")
    await site.ask("needs_approval")
    session = await site.session(id)
    site.git("branch", "-m", "fix", cwd=session.workspace)
    moved = site.commit("c.txt", "main moves")
    session = await site.session(id, lambda s: s.merge_request.seen.base == moved)
    assert session.merge_request.seen.state == "open"
