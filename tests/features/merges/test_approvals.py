"""Whose approval a merge takes, by every route."""

import pytest
from pydantic import ValidationError

from pinard_core.config.approvals import Approvals
from pinard_core.config.reactions import Reaction
from pinard_core.features.merges.model.batches import Place, verdict
from pinard_core.features.merges.model.merge_state import is_approved, voted
from pinard_core.features.merges.model.review import Policy, review
from pinard_core.model.approvals import Rule, quorum
from pinard_core.model.errors import Refused
from pinard_core.model.forge import Checks, Flag, Inspection, Pipeline, Snapshot
from pinard_core.model.sessions import Work
from tests.support.records import a_session

PEOPLE = {"lead": True, "second": True, "third": True, "operator": False}
POLICY = Policy(5, False, True, bool, lambda user: user, people=PEOPLE)
GREEN = Snapshot(number=1, head="A", pipeline=Pipeline(id="1", checks=Checks.PASSED))
TWO, OTHER = Rule(count=2), Rule(count=1, not_spawner=True)


def looked(request, rule, policy=POLICY, flags=(), **seen):
    seen = GREEN.but(**seen)
    session = a_session(work=Work(head=seen.head), busy=False, started_by="lead", merge_request=request)
    return review(session, seen, policy, Inspection(commit=seen.head, target="", rule=rule, flags=flags))[0]


def test_one_person_counts_once_and_an_unlisted_account_not_at_all():
    request = voted(looked(None, TWO), "lead")
    for name in ("lead", "Lead", "root"):
        with pytest.raises(Refused):
            voted(request, name)
    assert not is_approved(request)
    request = looked(voted(request, "second"), TWO)
    assert (is_approved(request), request.approval.by) == (True, "lead and second")


def test_a_push_voids_the_first_approval():
    request = looked(voted(looked(None, TWO), "lead"), TWO, head="B")
    assert not is_approved(voted(request, "second"))


def test_a_stricter_rule_or_a_demotion_voids_an_approval():
    assert not looked(voted(looked(None, Rule()), "lead"), TWO).approval
    both = voted(voted(looked(None, TWO), "lead"), "second")
    assert not looked(both, TWO, POLICY._replace(people=PEOPLE | {"second": False})).approval


@pytest.mark.parametrize("started_by", ["lead", "regisseur for lead", "root", "maitre-api"])
def test_whoever_spawned_never_suffices(started_by):
    needed = quorum(OTHER, started_by, PEOPLE)
    assert not needed.met_by(["lead"])
    assert needed.met_by(["lead", "second"])


@pytest.mark.parametrize(("rule", "enough"), [(TWO, "lead and second"), (OTHER, "second")])
def test_auto_merge_keeps_the_rule(rule, enough):
    policy = POLICY._replace(auto_merge=True)
    request = looked(looked(None, rule, policy), rule, policy, approvers=("lead",))
    assert not request.approval
    assert looked(request, rule, policy, approvers=("lead", "second")).approval.by == enough


def test_the_merge_reaction_yields_to_any_rule_and_to_a_secret():
    policy = POLICY._replace(reactions={"needs_approval": Reaction(action="merge")})
    assert is_approved(request := looked(None, Rule(), policy))
    assert not is_approved(looked(request, Rule(count=1), policy))
    assert not is_approved(looked(None, Rule(), policy, flags=(Flag(name="Likely secret", where="a:1"),)))


def test_rules_by_path_add_to_the_tops_and_all_apply_to_unknown_paths():
    top = Approvals.model_validate({"not_spawner": True, "paths": {"db/": 2}})
    rules = Approvals.model_validate({"protected": "auth"}).over(top).rules()
    assert rules.on(["a.py"]) == OTHER
    assert rules.on(["db/a.sql"]) == rules.on(None) == Rule(count=2, not_spawner=True)


@pytest.mark.parametrize("given", [{"count": 0}, "two", True, {"protected": "a, b"}, {"paths": {"!a": 2}}])
def test_a_rule_that_could_be_misread_is_refused(given):
    with pytest.raises(ValidationError):
        Approvals.model_validate(given)


@pytest.mark.parametrize(
    ("seen", "state"),
    [
        ({}, "merging"),
        ({"conflict": True}, "stopped"),
        ({"head": "B"}, "stopped"),
        ({"pipeline": Pipeline(checks=Checks.FAILED)}, "stopped"),
        ({"state": "merged"}, "merging"),
        ({"state": "merged", "target_pipeline": GREEN.pipeline}, "merged"),
        ({"state": "merged", "target_pipeline": Pipeline(checks=Checks.FAILED)}, "stopped"),
    ],
)
def test_a_run_goes_on_only_past_a_green_merge(seen, state):
    request = voted(looked(None, Rule()), "lead").but(seen=GREEN.but(**seen))
    assert verdict(Place(session="s", number=1, commit="A"), a_session(merge_request=request)).state == state
