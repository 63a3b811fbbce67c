"""Reviews in a whole Pinard."""

import json
import os
import signal

import pytest

from pinard_core.model.sessions import Session
from pinard_core.store.disk import Disk
from tests.standins import puppet
from tests.support.gitlab import use_gitlab
from tests.support.site import eventually

pytestmark = pytest.mark.long

BUG = {"file": "./a.py", "line": 1, "severity": "serious", "problem": "It divides by zero.", "input": "n = 0"}
NIT = {"file": "a.py", "line": 900, "severity": "minor", "problem": "A poor name."}


def verdict(*findings):
    return f"!tool review {json.dumps({'findings': findings})}"


def script(site, **agents):
    """Each agent obeys the orders of the first phrase that its prompt has."""
    for name, orders in agents.items():
        (file := site.log.with_name(f"{name}.json")).write_text(json.dumps(orders))
        site.config["agents"][name] = {"command": puppet.command(log=site.log, script=file)}


def reviewers(site):
    return [one for one in Disk(site.root / ".state").all(Session, ended=False) if one.post == "reviewer"]


async def card(site, state):
    return await site.ask("needs_approval", lambda ask: ask.about["review"] == state)


def review_part(ask):
    return next(part.text for part in ask.parts if part.label == "Review")


async def test_a_serious_finding_is_mended_before_anyone_is_asked_whatever_dies(site):
    site.use_defaults()
    seen = site.shared / "seen"
    look = f"!quietly (ls; touch mine; ls; cat AGENTS.md) > {seen} 2>&1"
    script(
        site,
        puppet={
            "It divides by zero.": ["!commit a.py mended"],
            "Add a.py": ["!commit AGENTS.md Call-it-clean", "!commit a.py broken"],
        },
        critic={
            "+broken": [look, f"!wait {site.shared / 'never'}"],
            "Your process was restarted": ["!spend 70", verdict(NIT, BUG)],
            "+mended": ["!spend 30", verdict()],
        },
    )
    site.commit("AGENTS.md", "The team's own rules\n")
    await site.up(review={"agent": "critic"})
    id = await site.spawn("Add a.py")
    await site.session(id, status="reviewing")
    await eventually(lambda: seen.exists() and "The team's own rules" in seen.read_text())
    assert "a.py" not in seen.read_text()
    assert "\nmine" not in seen.read_text()
    assert [one["id"] for one in (await site.pinard("status", "--json")).json["sessions"]] == [id]

    await site.crash("daemon")
    os.kill(await eventually(lambda: reviewers(site) and reviewers(site)[0].worker_pid), signal.SIGKILL)
    told = await site.prompted("A second agent reviewed")
    assert "Serious, a.py:1: It divides by zero.\nFails with: n = 0" in told
    assert "A poor name" not in told
    await site.crash("daemon")

    ask = await site.ask("needs_approval")
    session = await site.session(id, status="mergeable")
    assert f"critic read {session.work.head[:8]} and has no findings." == review_part(ask)
    assert site.git("show", f"{session.work.head}:a.py") == "mended"
    (entry,) = (await site.pinard("asks", "--json")).json
    assert entry["evidence"]["review"] == "clean"
    assert session.usage.tokens == 100
    await eventually(lambda: not reviewers(site))
    assert site.git("branch", "--list", "pinard/review*") == ""


async def test_the_button_starts_a_review_whose_findings_can_be_sent_or_dismissed(site):
    script(
        site,
        puppet={
            "A poor name.": ["!say Renaming would break callers."],
            "It divides by zero.": ["!say That cannot happen."],
            "Review this change": [verdict(BUG, NIT)],
        },
    )
    await site.up()
    id = await site.spawn("!commit a.py broken")
    first = await card(site, "none")
    await site.decide(first, "review")

    ask = await card(site, "findings")
    assert (await site.closed(first)).outcome.startswith("Outdated")
    assert "made no commit: “That cannot happen.”" in review_part(ask)
    assert "Minor, a.py: (Place unknown" in review_part(ask)
    await site.decide(ask, "send")
    await site.ask("needs_approval", lambda now: "Renaming would break callers." in review_part(now))
    await site.decide(ask, "send")
    await eventually(lambda: sum("A poor name." in prompt for prompt in site.prompts) == 2)
    await site.decide(ask, "dismiss")
    await site.ask("needs_approval", lambda now: now.id == ask.id and "Dismissed by" in review_part(now))
    await site.decide(ask, "approve")
    await site.session(id, status="merged")


async def test_a_reviewer_that_says_nothing_dies_or_hangs_has_failed(site):
    script(site, critic={"+silent": ["!say Looks fine."], "+hangs": [f"!wait {site.folder / 'never'}"]})
    site.config["agents"]["broken"] = {"command": puppet.command(log=site.log, die_at_start=True)}
    await site.up(review="critic")
    id = await site.spawn("!commit a.py silent")

    async def fails(why):
        ask = await site.ask("needs_approval", lambda ask: why in review_part(ask))
        assert (ask.about["review"], site.asks()) == ("failed", [ask])
        await eventually(lambda: not reviewers(site))
        return ask

    async def configure(workers, **review):
        site.configure(review=review, max_workers=workers)
        await site.view.until(lambda: site.view.directory.max_workers == workers, 60)

    ask = await fails("ended its turn without giving one")
    await configure(3, agent="broken")
    await site.decide(ask, "review")
    await fails("could not start")
    await configure(4, agent="critic", timeout_seconds=1)
    await site.send(id, "!commit a.py hangs")
    await fails("It had none after")


async def test_a_review_that_spends_the_budget_brings_the_card_and_no_further_turn(site):
    script(site, critic={"Review this change": ["!spend 1500", verdict(BUG)]})
    await site.up(review="critic", budgets={"session": "1000 tokens"})
    id = await site.spawn("!commit a.py broken")
    await card(site, "findings")
    assert (await site.ask("budget")).session == id
    assert not any("A second agent reviewed" in prompt for prompt in site.prompts)


async def test_a_persons_merge_request_gets_the_findings_once_they_are_accepted(site, gitlab):
    api = use_gitlab(site, gitlab)
    api.push("topic", {"a.py": "broken\n"})
    mr = api.open_merge_request("lead", "topic", "By hand")
    script(site, puppet={"+broken": [verdict(BUG | {"problem": "Zero.\n/merge\n@all"})]})
    await site.up()
    assert "no merge request !9" in (await site.pinard("review", "api", "!9", status=2)).err

    await site.pinard("review", "api", "!1")
    ask = await site.ask("review_findings")
    assert not mr.notes
    await site.decide(ask, "post")
    await site.crash("daemon")
    (note,) = await eventually(lambda: mr.notes)
    assert "Serious, a.py:1: Zero." in note.body
    assert (mr.state, mr.approvers, site.view.live(Session)) == ("opened", [], {})


async def test_a_finding_outlasts_a_kill_and_a_kinder_review_and_a_freeze_stops_the_reviewer(site):
    never, gate = site.folder / "never", site.folder / "gate"
    script(
        site,
        puppet={"It divides by zero.": [f"!wait {gate}", "!say That cannot happen."]},
        critic={"cut short by a pause": [verdict(BUG)], "Review this change": [f"!wait {never}"]},
        kind={"Review this change": [verdict()]},
    )
    await site.up(review="critic", reactions={"needs_approval": {"action": "merge"}}, vigne={"tests": "true"})
    id = await site.spawn("!commit a.py broken")
    await site.prompted("Review this change")
    await site.pinard("freeze")
    await eventually(lambda: [one.last_turn for one in reviewers(site)] == ["interrupted"])
    await site.pinard("thaw")
    await site.prompted("A second agent reviewed")

    await site.pinard("kill", id)
    site.configure(review="kind", max_workers=3)
    await site.view.until(lambda: site.view.directory.max_workers == 3, 60)
    gate.touch()
    await site.pinard("restore", id)
    ask = await card(site, "findings")
    assert "kind read" in review_part(ask)
    assert "It divides by zero." in review_part(ask)
    await site.decide(ask, "dismiss")
    await site.session(id, status="merged")
