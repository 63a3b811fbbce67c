"""How a session's tile and its page's heading are worded."""

from pinard_bot.web.pages.details import heading
from pinard_bot.web.pages.lanes import Lane, findable
from pinard_bot.web.pages.tiles import tile
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.sessions import Runtime, State
from tests.support.records import a_session

RESTING = a_session(runtime=Runtime.RUNNING, reason="", state=State.IDLE)


def test_a_summary_loses_its_markdown_and_stays_text():
    html = tile(RESTING.but(summary="`split_bill` is **fixed** <img src=a>\n\nMore."))
    assert "<p>split_bill is fixed &lt;img src=a&gt;</p>" in html


def test_a_frozen_session_says_so_and_names_only_its_other_holds():
    session = RESTING.but(holds={"freeze": "lead froze all work.", "budget": "The budget is spent."})
    assert ">Frozen<" in tile(session)
    assert "<p>The budget is spent.</p>" in tile(session)
    assert "frozen" in findable(session, [], Lane.WAITING).words


def test_revert_is_in_the_heading_of_a_merged_session_for_those_who_steer():
    def offered(state, steers):
        request = MergeRequest(
            seen=Snapshot(number=7, head="abc", state=state, pipeline=Pipeline(checks=Checks.PASSED))
        )
        return f"revert:{RESTING.id}:7" in heading(RESTING.but(merge_request=request), steers=steers)

    assert offered("merged", steers=True)
    assert not offered("merged", steers=False)
    assert not offered("open", steers=True)
