"""From task to merge on the local forge."""

from pathlib import Path

import pytest

from pinard_core.model.errors import Refused
from pinard_core.model.events import MergeConflict, Notice, PipelineFailed, TurnStarted
from tests.support.records import text_of
from tests.support.site import until_exists

NEEDS_GOOD = {"tests": {"command": "grep -q good a.txt || { echo a.txt is not good; exit 1; }"}}


async def test_a_red_pipeline_goes_back_and_one_click_merges_the_fix(site):
    await site.up(vigne=NEEDS_GOOD)
    id = (await site.pinard("spawn", "api", "!commit a.txt bad")).out.strip()
    await site.prompted("a.txt is not good\n")
    assert not site.asks()
    await site.send(id, "!commit a.txt good\n!say It is good now.")
    ask = await site.ask("needs_approval")
    workspace = Path((await site.session(id, status="mergeable")).workspace)
    head = site.git("rev-parse", "HEAD", cwd=workspace)
    assert all(fact in text_of(ask) for fact in (head[:12], "a.txt  +1 -0", "passed", "It is good now."))

    await site.decide(ask, "approve")
    session = await site.session(id, state="done", status="merged")
    assert (site.repo / "a.txt").read_text() == "good"
    assert site.git("rev-parse", "main^2") == head
    assert not workspace.exists()
    assert session.worker_pid is None
    assert (await site.pinard("status", "--json")).json["sessions"] == []


async def test_a_click_on_the_card_of_an_older_commit_merges_nothing(site):
    await site.up()
    id = await site.spawn("!commit a.txt A")
    first = await site.ask("needs_approval")
    assert "no checks" in text_of(first)
    await site.send(id, "!commit a.txt B")
    second = await site.ask("needs_approval", lambda ask: ask.id != first.id)
    with pytest.raises(Refused, match="newer commit"):
        await site.decide(first, "approve")

    # This time Pinard has not yet seen the new commit when the click comes.
    unseen = site.commit("a.txt", "C", cwd=(await site.session(id, state="idle")).workspace)
    await site.decide(second, "approve")
    await site.ask("needs_approval", lambda ask: ask.about["commit"] == unseen)
    assert not (site.repo / "a.txt").exists()


async def test_a_push_after_the_approval_voids_it(site):
    gate = site.folder / "gate"
    await site.up(vigne={"tests": {"command": f"[ ! -e moved.txt ] || {until_exists(gate)}"}})
    id = await site.spawn("!commit a.txt A")
    first = await site.ask("needs_approval")
    site.commit("moved.txt", "so the merge must test again")
    await site.decide(first, "approve")
    await site.session(id, status="merging")
    await site.send(id, "!commit a.txt B")
    await site.session(id, status="ci_running")
    gate.touch()
    await site.ask("needs_approval")
    assert not (site.repo / "a.txt").exists()


async def test_a_merge_waits_for_the_users_files_and_says_why_and_the_approval_is_kept(site):
    await site.up(poll_seconds=0.2)
    (site.repo / "README.md").write_text("mine, not committed")
    id = await site.spawn("!commit README.md theirs")
    first = await site.ask("needs_approval")
    assert "README.md" in first.parts[0].text
    await site.decide(first, "changes", "Say more.")
    await site.prompted("Say more.")
    await site.decide(await site.ask("needs_approval"), "approve")
    assert "README.md" in (await site.pinard("why", id)).out
    assert (site.repo / "README.md").read_text() == "mine, not committed"

    site.git("checkout", "README.md")
    await site.session(id, status="merged", state="done")


async def test_a_conflict_goes_back_to_the_agent(site):
    await site.up()
    id = await site.spawn("!commit README.md theirs")
    ask = await site.ask("needs_approval")
    site.commit("README.md", "ours")
    await site.decide(ask, "approve")
    await site.event(id, MergeConflict)
    await site.prompted("conflicts with main")
    assert not site.asks()


async def test_the_breaker_holds_back_a_failure_until_someone_retries(site):
    await site.up(vigne=NEEDS_GOOD, circuit_breaker=1)
    id = await site.spawn("!commit a.txt bad")
    await site.prompted("The pipeline failed")
    await site.send(id, "!commit a.txt worse")
    ask = await site.ask("circuit_breaker")
    await site.decide(ask, "ack")
    assert site.asks()[0].seen_by == ("tester",)
    assert len(await site.events(id, PipelineFailed)) == 1

    await site.decide(ask, "retry")
    await site.event(id, PipelineFailed, lambda failure: failure.commit[:8] in ask.parts[0].text)
    await site.send(id, "!commit a.txt worst")
    await site.decide(await site.ask("circuit_breaker"), "kill")
    await site.session(id, state="terminated")


async def test_uncommitted_changes_are_pointed_out_and_can_be_committed(site):
    await site.up()
    id = await site.spawn("!write a.txt forgotten")
    notice = await site.event(id, Notice)
    assert (notice.card.parts[0].text, notice.card.buttons[0].action) == ("a.txt", f"commit:{id}")
    await site.pinard("commit", id)
    assert "a.txt" in text_of(await site.ask("needs_approval"))


async def test_the_card_returns_only_once_the_request_for_changes_has_had_its_turn(site):
    await site.up()
    id = await site.spawn("!commit a.txt hello")
    ask = await site.ask("needs_approval")
    await site.send(id, f"!wait {site.folder}/earlier")
    await site.prompted("/earlier")
    await site.decide(ask, "changes", f"!wait {site.folder}/changes")
    (site.folder / "earlier").touch()
    started = await site.event(id, TurnStarted, lambda event: "asks for changes" in event.excerpt)
    session = await site.session(id, lambda session: session.last_event >= started.seq)
    assert session.merge_request.change_request == started.message
    assert not site.asks()
    (site.folder / "changes").touch()
    await site.ask("needs_approval")
    assert "[turn finished]" in (await site.pinard("logs", id)).out
