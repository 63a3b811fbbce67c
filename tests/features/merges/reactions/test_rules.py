"""What each reaction changes in the merge-request rules."""

from datetime import timedelta

import pytest

from pinard_core.config.reactions import Reaction, Route
from pinard_core.features.merges.asks import HELD_FEEDBACK, HeldFeedback
from pinard_core.features.merges.model import escalations, words
from pinard_core.features.merges.model.merge_state import is_approved, refused
from pinard_core.features.merges.model.review import Step
from pinard_core.model.messages import InboxMessage
from tests.features.merges.story import Story, run, said
from tests.support.records import NOW

MERGE = {"needs_approval": Reaction("merge")}


def routes(story):
    return [action.route for action in story.actions]


def test_what_only_notifies_is_not_sent_trips_nothing_and_holds_up_no_ending():
    events = ("pipeline_failed", "review_comment", "merge_conflict", "main_pipeline_failed")
    story = Story(circuit_breaker=0, reactions=dict.fromkeys(events, Reaction("notify")))
    steps = story.look(pipeline=run("failed"), comments=(said(1), said(2, "stranger")), conflict=True)
    assert (steps, routes(story)) == ([Step.FAILED, Step.REVIEW, Step.CONFLICT], [Route.PEOPLE] * 3)
    assert story.look(state="merged", target_pipeline=run("failed", "m"))[-1] is Step.FINISH
    assert story.request.errands == {}


def test_retries_outrank_the_circuit_breaker():
    story = Story(reactions={"pipeline_failed": Reaction(retries=0)})
    assert story.look(pipeline=run("failed")) == [Step.TRIPPED]


def test_only_listed_bots_are_heard_and_the_others_raise_no_ask():
    story = Story(bots=("lint[bot]",), ignored=("chatty",))
    bots = (said(1, "Lint[bot]", bot=True), said(2, "other[bot]", bot=True), said(3, "chatty"))
    assert story.look(comments=(*bots, said(4, "lint"))) == [Step.BOT_REVIEW, Step.HOLD]
    assert [[comment.id for comment in action.comments] for action in story.actions] == [["1"], ["4"]]


def test_a_bot_past_its_retries_is_held_until_a_person_starts_the_count_again():
    story, seen = Story(bots=("lint",), reactions={"bot_comment": Reaction(retries=2)}), []
    for number in range(5):
        story.look(comments=(said(number, "lint"),))
        seen += routes(story)
        if number == 2:
            story.request = escalations.released(story.request, "bot_comment", story.actions[0].message)
    assert seen == [Route.AGENT, Route.AGENT, Route.HELD, Route.AGENT, Route.HELD]
    assert (story.look(comments=(said(9),)), routes(story)) == ([Step.REVIEW], [Route.AGENT])


def test_conflicts_are_counted_until_a_commit_is_green_without_one():
    story = Story(reactions={"merge_conflict": Reaction(retries=1)})
    story.look(conflict=True)
    story.answer(story.actions[0], head="B")
    story.push("B", conflict=False)
    assert (story.look(conflict=True), routes(story)) == ([Step.CONFLICT], [Route.HELD])
    held = HeldFeedback(event="merge_conflict", commit="B", message=InboxMessage(message="Merge main."))
    assert not HELD_FEEDBACK.overtaken(held, story.session)
    story.push("C", conflict=False, pipeline=run("passed"))
    assert HELD_FEEDBACK.overtaken(held, story.session)
    assert (story.look(conflict=True), routes(story)) == ([Step.CONFLICT], [Route.AGENT])


def test_the_merge_reaction_is_for_the_green_commit_alone():
    story = Story(reactions=MERGE)
    assert story.look(pipeline=run("passed")) == [Step.PASSED]
    assert (is_approved(story.request), story.request.approval.commit) == (True, "A")
    story.push("B")
    assert story.request.approval is None


@pytest.mark.parametrize(
    "change",
    [
        {"pipeline": run("none")},
        {"head": "pushed by someone else"},
        {"draft": True},
        {"conflict": True},
        {"unresolved_discussions": 1},
        {"comments": (said(1),)},
    ],
)
def test_the_merge_reaction_leaves_anything_doubtful_to_people(change):
    story = Story(reactions=MERGE)
    story.look(**{"pipeline": run("passed")} | change)
    assert story.request.approval is None


def card(story):
    return {part.label: part.text for part in words.approval_parts(story.session, story.request)}


@pytest.mark.parametrize("policy", [{"reactions": MERGE}, {"auto_merge": True}])
def test_only_a_click_merges_a_commit_that_the_projects_checks_left_out(policy):
    story = Story(**policy)
    steps = story.look(pipeline=run("none").but(missing=True), approvers=("lead",))
    assert (steps, is_approved(story.request)) == ([Step.ASK], False)
    assert "no checks ran on this commit" in card(story)["Checks"]
    assert story.look(pipeline=run("running")) == [Step.REDRAW]
    assert card(story)["Checks"].startswith("running")
    story.look(pipeline=run("passed"))
    assert is_approved(story.request)


@pytest.mark.parametrize("policy", [{"reactions": MERGE}, {"auto_merge": True}])
def test_only_a_click_merges_past_a_request_for_changes_on_the_forge(policy):
    story = Story(**policy)
    story.look(pipeline=run("passed"), approvers=("lead",), objectors=("operator",))
    assert not is_approved(story.request)
    assert card(story)["Changes requested on the forge by"] == "operator"
    story.click()
    story.look()
    assert is_approved(story.request)


@pytest.mark.parametrize("unfinished", [{"busy": True}, {"last_turn": "interrupted"}])
def test_the_merge_reaction_waits_for_the_agents_last_word(unfinished):
    story = Story(reactions=MERGE)
    story.session = story.session.but(**unfinished)
    story.look(pipeline=run("passed"))
    assert not is_approved(story.request)
    story.session = story.session.but(busy=False, last_turn="finished")
    story.look()
    assert is_approved(story.request)


def test_a_merge_that_was_refused_or_turned_off_goes_to_people():
    rejected, changed = Story(reactions=MERGE), Story(reactions=MERGE)
    for story in (rejected, changed):
        story.look(pipeline=run("passed"))
    rejected.request = refused(rejected.request, "It needs an approval.")
    changed.policy = changed.policy._replace(reactions={})
    for story in (rejected, changed):
        assert (story.look(), story.look(), is_approved(story.request)) == ([Step.ASK], [], False)


def test_the_clock_runs_from_the_first_failure_until_a_pipeline_passes():
    story, limits = Story(), {"pipeline_failed": 60, "review_comment": 0}

    def deadlines(seconds):
        story.request = escalations.timed(story.request, limits, NOW + timedelta(seconds=seconds))
        return [(at - NOW).seconds for at in escalations.deadlines(story.request, limits).values()]

    story.look(pipeline=run("failed"), comments=(said(1),))
    assert deadlines(0) == [60]
    story.push("B")
    assert deadlines(30) == [60]
    story.request = escalations.escalated(story.request, "pipeline_failed")
    story.look(pipeline=run("failed", "B"))
    assert deadlines(70) == []
    story.push("C", pipeline=run("passed", "C"))
    assert deadlines(80) == []
    story.push("D", pipeline=run("failed", "D"))
    assert deadlines(90) == [150]
