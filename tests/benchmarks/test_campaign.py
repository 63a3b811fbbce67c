import itertools
import subprocess
import sys
from dataclasses import replace

import pytest

from benchmarks.campaign import plan, rounds, traps
from benchmarks.campaign.checker import RULES, check
from benchmarks.campaign.history import Card, Click, Deed, History, Spawn
from benchmarks.campaign.points import POINTS, SAFEGUARDS, Point
from tests.support.site import PATIENCE

COMMIT = "a" * 40
ALLOWED, DENIED = "Allowed by lead (slack).", "Denied by second (slack)."
SPAWN = Spawn("s", 1, ["s-1", "s-2"])
CARD = Card("1", [": deploy r1 · ask 1", f": deploy r1 {ALLOWED}"], [])
WON = Click("1", "lead", "allow", "", [ALLOWED, ALLOWED])
LATE = Click("1", "second", "deny", "", [f"That is already closed. {ALLOWED}"])
APPROVAL = Click("2", "lead", "approve", f"Commit {COMMIT[:12]}", [])
WROTE = Deed("s-0", "wrote", "s-0.txt")
GOOD = History(
    spawns=[SPAWN, Spawn("refused", 0, [], accepted=False)],
    conversations=[["s-0", "s-1"], [], ["s-2"]],
    deeds=[WROTE, Deed("s-1", "allowed", "r1")],
    cards=[CARD],
    clicks=[WON, LATE, APPROVAL],
    posts=["one", "two"],
    merged=[COMMIT],
    kept=["s-0.txt"],
    at_rest=["supervisor", "bus", "daemon", "bot", "tmux", "spare"],
)
FOUND = Deed("", "found", "finding-1")
REVIEWED = Card("2", ["critic read aaaaaaaa and has 1 finding. finding-1"], [])
WITH_REVIEWS = {
    "features": ["reviews"],
    "deeds": [*GOOD.deeds, FOUND],
    "cards": [CARD, REVIEWED],
    "clicks": [WON, replace(APPROVAL, shown=f"{APPROVAL.shown} {REVIEWED.looks[0]}")],
}
STALE = Card("3", ["critic read bbbbbbbb and has 1 finding. finding-1"], [])
BROKEN = [
    ("messages", "got ['s-0', 's-1']", {"conversations": [["s-0", "s-1"]]}),
    ("messages", "'s-1', 's-1'", {"conversations": [["s-0", "s-1"], ["s-1", "s-2"]]}),
    ("messages", "'s-2', 's-1'", {"conversations": [["s-0", "s-2", "s-1"]]}),
    ("messages", "'t-1'", {"conversations": [["s-0", "s-1", "s-2", "t-1"]]}),
    ("messages", "nobody started t", {"conversations": [*GOOD.conversations, ["t-0"]]}),
    ("messages", "t was sent", {"spawns": [SPAWN, Spawn("t", 0, [])]}),
    ("posts", "2 threads", {"spawns": [replace(SPAWN, threads=2)]}),
    ("posts", "2 times", {"posts": ["one", "one"]}),
    ("asks", "more than once", {"clicks": [WON, WON, APPROVAL]}),
    ("asks", "more than once", {"cards": [replace(CARD, looks=[CARD.looks[0], DENIED, ALLOWED])]}),
    ("asks", "nobody clicked", {"clicks": [LATE, APPROVAL]}),
    ("asks", "buttons", {"cards": [replace(CARD, buttons=["Allow"])]}),
    ("asks", "does not say so", {"cards": [replace(CARD, looks=["", "No longer needed"])], "deeds": []}),
    ("asks", "command line", {"open_asks": ["1"]}),
    ("asks", "was refused r1", {"deeds": [Deed("s-1", "refused", "r1")]}),
    ("asks", "was allowed r2", {"deeds": [Deed("s-1", "allowed", "r2")]}),
    ("merges", "no approval", {"merged": ["b" * 40]}),
    ("merges", "no approval", {"clicks": [WON, replace(APPROVAL, option="ack")]}),
    ("merges", "2 times", {"merged": [COMMIT, COMMIT]}),
    ("work", "s-0.txt", {"kept": []}),
    ("leftovers", "worktree", {"worktrees": ["workspaces/api--api-1"]}),
    ("leftovers", "agent", {"at_rest": [*GOOD.at_rest, "agent"]}),
    ("leftovers", "daemon", {"at_rest": [*GOOD.at_rest, "daemon"]}),
    ("leftovers", "outlived", {"after_down": ["tmux"]}),
    ("asks", "nobody clicked", {"cards": [Card("3", ["Denied by me (desktop)."], []), CARD]}),
    ("popups", "was left", {"popups_left": ["ask 1"]}),
    ("popups", "ever shown", {"features": ["popups"]}),
    *((way, "2 sessions", {"spawns": [replace(SPAWN, way=way, threads=2)]}) for way in plan.WAYS),
    *((way, "0 sessions", {"spawns": [SPAWN, Spawn("t", 0, [], way)]}) for way in plan.WAYS),
    ("confinement", "outside", {"escaped": ["s-0"]}),
    ("confinement", "r2/ was reached", {"reached": ["http://r1/", "http://r2/"]}),
    ("reviews", "no reviewer said", WITH_REVIEWS | {"deeds": GOOD.deeds}),
    ("reviews", "another commit's", WITH_REVIEWS | {"cards": [CARD, REVIEWED, STALE]}),
    ("reviews", "no word of a review", WITH_REVIEWS | {"clicks": GOOD.clicks}),
    ("power", "s was forgotten", {"features": ["power"], "remembered": ["order t-0 commit"]}),
    ("progress", "in vain", {"stalls": ["waited in vain"]}),
    ("progress", "stand-in", {"violations": ["unknown_method"]}),
    ("progress", "ever prompted", {"spawns": [], "conversations": []}),
]


@pytest.mark.parametrize(("rule", "words", "change"), BROKEN)
def test_each_way_to_go_wrong_breaks_one_rule(rule, words, change):
    assert check(GOOD) == []
    [(broken, breach)] = check(replace(GOOD, **change))
    assert broken == rule
    assert words in breach


def test_every_rule_is_seen_to_fail():
    assert {rule for rule, _, _ in BROKEN} == {rule.__name__ for rule in RULES}


def test_the_checker_imports_nothing_of_pinard():
    code = "import sys, benchmarks.campaign.checker; print([m for m in sys.modules if 'pinard' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def first(round):
    return list(itertools.islice(round.faults(), 50)), list(itertools.islice(round.scripts(0), 5))


def test_a_round_has_the_same_plan_alone_as_in_a_campaign():
    campaign = plan.divided(7, 2 * plan.ROUND_FAULTS + 1)
    assert [(each.seed, each.size) for each in campaign] == [(7, 50), (8, 50), (9, 1)]
    assert first(campaign[1]) == first(*plan.divided(8, 50)) != first(campaign[0])


@pytest.mark.parametrize("feature", plan.FEATURES)
def test_a_campaign_gives_each_feature_rounds_and_aims_faults_at_it_only_there(feature):
    campaign, own = plan.divided(1, 1000), plan.aimed_at(feature)
    struck = [any((fault.kind, fault.target) in own for fault in first(each)[0]) for each in campaign]
    assert struck == [feature in each.features for each in campaign]
    assert sum(struck) >= 4


def test_every_crash_point_exists_and_a_missing_one_stops_the_campaign(monkeypatch):
    traps.require_names()
    monkeypatch.setitem(POINTS, "gone", Point("daemon", "before", "pinard_core.store.records:Store.renamed"))
    with pytest.raises(LookupError, match=r"Store\.renamed is gone"):
        traps.require_names()


@pytest.mark.long
@pytest.mark.timeout(600)
async def test_a_short_campaign_breaks_no_rule(tmp_path):
    history = await rounds.play(plan.Round(seed=0, size=25), tmp_path, 2 * PATIENCE)
    assert check(history) == []
    assert len(history.faults) == 25


@pytest.mark.long
async def test_the_checker_fails_when_pinard_runs_without_a_safeguard(tmp_path):
    history = await rounds.play(plan.Round(seed=0, size=1, without="saving-work"), tmp_path, PATIENCE)
    assert {rule for rule, _ in check(history)} == {SAFEGUARDS["saving-work"].rule}
