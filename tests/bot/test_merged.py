import pytest

from pinard_bot.model.cards import session_card
from pinard_bot.model.merged import merged_by_own_click, with_merge
from pinard_core.model.cards import Card, Part
from pinard_core.model.events import MrMerged
from pinard_core.model.forge import Approval, Checks, MergeRequest, Pipeline, Snapshot
from tests.support.records import a_session

HEAD = "a" * 40


def session(by, state="merged"):
    seen = Snapshot(number=7, state=state, head=HEAD, pipeline=Pipeline(checks=Checks.PASSED))
    approval = Approval(commit=HEAD, by=by) if by else None
    return a_session(started_by="ana", merge_request=MergeRequest(seen=seen, approval=approval))


@pytest.mark.parametrize(
    ("by", "event", "quiet"),
    [
        ("ana", MrMerged(mr=7), True),
        ("lead", MrMerged(mr=7), False),
        ("ana and lead", MrMerged(mr=7), False),
        (None, MrMerged(mr=7), False),
        ("ana", MrMerged(mr=6), False),
        ("ana", MrMerged(mr=7, card=Card(parts=(Part(text="Deploy it."),))), False),
    ],
)
def test_only_a_merge_by_the_starter_s_own_click_is_no_news(by, event, quiet):
    assert merged_by_own_click(event, session(by)) is quiet


def test_a_root_has_the_merge_and_revert_once_it_has_merged():
    merged, waiting = session("ana"), session("ana", "open")
    root = with_merge(session_card(merged), merged)
    assert root.parts[-1].text == "Merged aaaaaaaa into main. Approved by ana."
    assert root.buttons[-1].action == f"revert:{merged.id}:7"
    assert with_merge(session_card(waiting), waiting) == session_card(waiting)
