"""Plans, prerequisites and holds, with no process running."""

from datetime import timedelta

import pytest
from pydantic import ValidationError

from pinard_core.agent_side.conductor_tools import MOST_TASKS, Proposal, Task
from pinard_core.client.records import open_store
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.plans.model import TASK_CHARACTERS, Plan, Step, awaited, checked, obstacle, waiting
from pinard_core.features.plans.views import plan_card, proposal_parts
from pinard_core.features.sessions.daemon import sessions
from pinard_core.features.workers import model as slots
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.messages import Control
from pinard_core.model.sessions import Origin, Runtime, Session, State
from tests.support.records import NOW, a_session

MERGED = MergeRequest(
    seen=Snapshot(number=1, head="a", state="merged", pipeline=Pipeline(checks=Checks.NONE))
)
HELD = {"freeze": "The vignoble is frozen."}


def task(name, *after, vigne="api", text="Do it"):
    return Task(name=name, vigne=vigne, task=text, after=after)


def a_plan(**first):
    steps = (
        Step(name="a", vigne="api", parcelle="api", agent="pi", target="main", task="One\nand more", **first),
        Step(
            name="b", vigne="web", parcelle="auth", agent="pi", target="cuvee/auth", task="Two", after=["a"]
        ),
    )
    return Plan(
        id="1", title="Goal", steps=steps, origin=Origin(surface="cli"), proposed_by="r", created_at=NOW
    )


@pytest.mark.parametrize(
    ("tasks", "reason"),
    [
        ([task("a", "b"), task("b", "c"), task("c", "a")], "a waits for b waits for c waits for a"),
        ([task("a", "a")], "cycle.*a waits for a"),
        ([task("a", vigne="apo")], "Task 'a': There is no project 'apo'. Did you mean 'api'"),
        ([task("a", "zzz")], "Task 'a': There is no task 'zzz'"),
        ([task("a"), task("A")], "Two tasks are named"),
        ([task("a b")], "cannot name a task"),
        ([task("a", text=" ")], "does not say what to do"),
        ([task("a", text="x" * (TASK_CHARACTERS + 1))], f"limit is {TASK_CHARACTERS}"),
        ([task(f"t{n}") for n in range(MOST_TASKS + 1)], f"limit is {MOST_TASKS}"),
        ([], "no tasks"),
    ],
)
def test_a_bad_plan_is_refused_with_the_reason(tasks, reason):
    with pytest.raises(PinardError, match=reason):
        checked(Proposal(title="Goal", tasks=tasks), ["api"])


def test_a_misspelt_after_is_not_taken_for_none():
    with pytest.raises(ValidationError, match="depends_on"):
        Task(name="a", vigne="api", task="Do it", depends_on=["b"])


def test_tasks_are_put_in_order_however_their_names_were_typed():
    proposal = Proposal(title="Goal", tasks=[task("ui", " Schema", "schema"), task("schema ", vigne="API")])
    assert checked(proposal, ["api"]).tasks == (task("schema"), task("ui", "schema"))


def test_the_proposal_shows_all_that_a_click_starts():
    _, one, two = proposal_parts(a_plan())
    assert (one.label, one.text) == ("a (api)", "Starts at once · merges into main · pi\nOne\nand more")
    assert two.text == "Starts after a · merges into cuvee/auth · workstream auth · pi\nTwo"


def test_the_tracker_says_how_each_task_stands():
    plan = a_plan(session="s1", status="mergeable")
    first, second = plan.steps[0], plan.steps[1].but(session="s2", status="waiting")
    card = plan_card(plan.but(steps=(first, second)))
    assert [part.label for part in card.parts] == ["a (api): ready to merge", "b (web): waiting for a"]
    assert card.tone == "attention"
    over = plan.but(steps=(first.but(merged=True, over=True), second.but(status="killed", over=True)))
    assert over.ended
    assert (plan_card(over).tone, plan_card(over).footer[:13]) == ("bad", "1 of 2 merged")


def test_only_what_has_not_merged_is_waited_for():
    session = waiting(a_session(), [a_session("done", merge_request=MERGED), a_session("busy")])
    assert (awaited(session), session.status) == (["busy"], "waiting")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"state": State.TERMINATED}, "ended without merging"),
        ({"target": "cuvee/x"}, "would not have its work"),
        ({"post": "maitre"}, "is a conductor"),
    ],
)
def test_a_wait_that_could_not_bring_the_work_is_refused(fields, reason):
    with pytest.raises(Refused, match=reason):
        waiting(a_session(), [a_session("first", **fields)])


def test_a_merge_into_another_branch_counts_only_in_another_vigne():
    first = a_session("first", merge_request=MERGED, target="release")
    assert "merged into release" in obstacle(first, a_session())
    assert not obstacle(first, a_session(vigne="web"))


def test_a_held_session_takes_no_slot_and_gives_its_own_up_first():
    hour, idle = timedelta(hours=1), {"state": State.IDLE, "reason": "turn_ended", "runtime": Runtime.RUNNING}
    held, free = a_session("held", holds=HELD), a_session("free")
    assert slots.plan([held, free], 1, hour, NOW).admit == [free]
    running = [a_session("older", since=NOW - hour / 2, **idle), a_session("newer", holds=HELD, **idle)]
    assert slots.plan([*running, held], 2, hour, NOW).park == []
    assert slots.plan([*running, free], 2, hour, NOW).park == [running[1]]


def test_a_worker_hears_of_the_first_hold_and_the_last_release(tmp_path):
    store, session = open_store(Vignoble(tmp_path)), a_session(runtime=Runtime.RUNNING, launch=3)
    with store.change() as change:
        change.save(session)
        sessions.hold(change, session.id, "freeze", "Frozen.")
        sessions.hold(change, session.id, "budget", "Over budget.")
        sessions.release(change, session.id, "freeze")
        assert change.session(session.id).holds == {"budget": "Over budget."}
        assert len(change.outgoing) == 1
        sessions.release(change, session.id, "budget")
        sessions.release(change, session.id, "budget")
    sent = [Control.model_validate_json(each.payload) for each in change.outgoing]
    assert sent == [Control(action="hold", launch=3), Control(action="release", launch=3)]
    assert store.get(Session, session.id) == session
