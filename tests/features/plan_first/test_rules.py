import pytest

from pinard_bot.model.grammar import parse_command, parse_task
from pinard_core.features.stalls.model import Patience, wait_of
from pinard_core.model.lifecycle import at_work
from pinard_core.model.sessions import Runtime, State, Status
from pinard_core.worker.acp.plan_mode import PlanFiles
from pinard_core.worker.acp.updates import ToolCall
from tests.support.records import a_session

FILE = "/home/.gemini/tmp/api/plans/p.md"


def text(words):
    return {"type": "content", "content": {"type": "text", "text": words}}


@pytest.mark.parametrize(
    ("call", "plan"),
    [
        (ToolCall(name="ExitPlanMode", kind="switch_mode", raw_input={"plan": "# Plan\n"}), "# Plan"),
        (
            ToolCall(title="ExitPlanMode", content=[text("Plan saved to: /p.md\n\n# Plan"), text("?")]),
            "# Plan",
        ),
        (ToolCall(tool_call_id="exit_plan_mode__1", kind="other", title=f"Approve: {FILE}"), "# Newer"),
        (ToolCall(kind="switch_mode", title="Ready", content=[{"type": "text", "text": "# Plan"}]), "# Plan"),
        (ToolCall(name="ExitPlanMode", raw_input={"plan": None}), ""),
        (ToolCall(name="EnterPlanMode", kind="switch_mode", content=[text("May I plan?")]), None),
        (ToolCall(kind="switch_mode", title="Another mode"), None),
        (ToolCall(kind="execute", title="exit_plan_mode"), None),
        (ToolCall(name="mcp__notes__save", raw_input={"plan": "# Plan"}), None),
    ],
)
def test_the_plan_that_a_request_hands_over(call, plan):
    files = PlanFiles()
    for status, new in [("completed", "# Older"), ("completed", "# Newer"), ("failed", "# Never written")]:
        files.hear(ToolCall(status=status, content=[{"type": "diff", "path": FILE, "newText": new}]))
    assert files.handed_over(call) == plan


@pytest.mark.parametrize("words", ["--plan Fix the login", "Fix the login --plan", "—plan Fix the login"])
def test_chat_takes_the_option_at_either_end(words):
    for request in (parse_task(words), parse_command(f"spawn api {words}")):
        assert (request.values["plan_first"], request.values["task"]) == (True, "Fix the login")


def test_a_task_may_begin_with_another_programs_option():
    assert parse_task("--verbose prints nothing").values["task"] == "--verbose prints nothing"


@pytest.mark.parametrize("runtime", [Runtime.RUNNING, Runtime.STOPPED])
def test_the_wait_for_start_has_a_deadline_and_is_not_taken_for_the_end(runtime):
    session = a_session(planning=True, state=State.IDLE, runtime=runtime, last_turn="finished")
    assert (session.status, at_work(session)) == (Status.NEEDS_INPUT, True)
    assert wait_of(session, Patience()).key == "plan"
    assert wait_of(session.but(last_turn="interrupted"), Patience()).seconds == 3600
    assert wait_of(session.but(planning=False), Patience()) is None
