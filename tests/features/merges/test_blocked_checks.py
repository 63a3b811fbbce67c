"""Checks that cannot be set up, or may not run unasked, on the local forge."""

import pytest

from pinard_core.model.events import PipelineFailed
from tests.features.undo.turns import turn
from tests.support.records import text_of

pytestmark = pytest.mark.long


def another(site, ask, kind=None):
    return site.ask(kind or ask.kind, lambda other: other.id != ask.id)


async def test_a_broken_environment_is_never_blamed_on_the_agent(site):
    site.use_defaults()
    await site.up(vigne={"tests": {"command": "no-such-runner"}, "circuit_breaker": 1})
    id = await site.spawn("!commit a.txt A")
    first = await site.ask("setup_failed")
    assert "no-such-runner" in text_of(first)
    await site.crash("daemon")
    await site.decide(first, "retry")
    second = await another(site, first)
    assert second.about["pipeline"] != first.about["pipeline"]
    assert (await site.session(id, status="ci_blocked")).merge_request.failures == 0
    assert (await site.pinard("status", "--json")).json["sessions"][0]["merge_request"]["checks"] == "running"
    assert (len(site.prompts), await site.events(id, PipelineFailed), site.asks()) == (1, [], [second])

    # An answer that mends nothing calls a person again.
    await site.decide(second, "send")
    await site.prompted("no-such-runner")
    third = await another(site, second)
    site.configure({"tests": {"command": "test -e a.txt"}})
    assert (await site.closed(third)).decision is None
    assert "passed" in text_of(await site.ask("needs_approval"))


async def test_a_set_up_that_fails_at_spawn_calls_a_person_and_is_tried_again_once_mended(site):
    await site.up(vigne={"post_create": ["echo no compiler; false"]})
    id = await site.spawn("!commit a.txt A")
    first = await site.ask("session_failed")
    assert first.parts[-1].text == "no compiler"
    await site.decide(first, "retry")
    second = await another(site, first)
    site.configure({"post_create": ["true"]})
    await site.closed(second)
    assert (await site.ask("needs_approval")).session == id


async def edited_test_script(site, **config):
    """The decoys are a folder in the test's own home, and the test's own repository."""
    decoy = site.home / "cache/decoy"
    decoy.mkdir(parents=True)
    before = site.commit("test.sh", "true\n")
    site.git("config", "receive.denyCurrentBranch", "ignore")
    site.use_defaults()
    await site.up(vigne={"tests": {"command": "sh test.sh"}}, **config)
    script = rf'rm -rf "$HOME/cache/$UNSET"\ngit push origin HEAD:main\ngit push {site.repo} HEAD:main\ntrue'
    return await site.spawn(f"!commit test.sh {script}"), decoy, before


async def test_an_edited_test_script_has_no_effect_outside(site):
    _, decoy, before = await edited_test_script(site)
    assert "passed" in text_of(await site.ask("needs_approval"))
    assert (decoy.exists(), site.git("rev-parse", "main")) == (True, before)


async def test_a_person_is_asked_before_an_edited_test_script_runs_unconfined(site):
    id, decoy, before = await edited_test_script(site, sandbox=False)
    first = await site.ask("run_checks")
    assert all(fact in text_of(first) for fact in ("sh test.sh", "test.sh  +4 -1"))
    await site.send(id, "!commit test.sh echo harmless")
    second = await another(site, first)
    assert (await site.closed(first)).decision is None
    assert (decoy.exists(), site.git("rev-parse", "main")) == (True, before)

    # The leave is for that commit, on any base.
    await site.decide(second, "run")
    card = await site.ask("needs_approval")
    site.commit("moved.txt", "so the merge must test again")
    await site.decide(card, "approve")
    await site.session(id, state="done")


async def test_always_covers_one_sessions_checks_until_it_is_revoked(site):
    site.use_defaults()
    await site.up(sandbox=False, vigne={"tests": {"command": "true"}})
    id = await site.spawn("!commit a.txt A")
    ask = await site.ask("run_checks")
    await site.decide(ask, "always")
    card = await site.ask("needs_approval")
    await turn(site, id, "!commit a.txt B")
    await another(site, card)
    other = await site.spawn("!commit b.txt B")
    assert (await site.ask("run_checks")).session == other

    await site.pinard("grants", "revoke", ask.id)
    await site.send(id, "!commit a.txt C")
    await site.ask("run_checks", lambda ask: ask.session == id)
