"""Plan first, on real agents: nothing is edited before Start, and their own plan modes give the same card."""

import re
from pathlib import Path

import pytest

from pinard_core.model.errors import Refused
from pinard_core.model.events import AgentNotice, PermissionRequested, TurnEnded
from tests.agents.setups import NAMES
from tests.standins.model import Call, bash, write

pytestmark = pytest.mark.agents

PLAN = "# The plan\n\n1. Write `login.txt`."
PLAN_TOOLS = {
    "claude-code": ("EnterPlanMode", "ExitPlanMode"),
    "gemini": ("enter_plan_mode", "exit_plan_mode"),
    "grok": ("enter_plan_mode", "exit_plan_mode"),
    "kimi": ("EnterPlanMode", "ExitPlanMode"),
}


def workspace(site):
    return next(path for path in (site.folder / "pinard-workspaces").rglob("api--api-*") if path.is_dir())


async def start_and_see_it_edit(site, model, id):
    ask = await site.ask("plan_first", lambda ask: PLAN in ask.parts[0].text)
    folder = Path((await site.session(id)).workspace)
    assert site.git("status", "--porcelain", "--ignored", cwd=folder) == ""
    model.when("pressed Start", write(folder / "login.txt", "fixed\n"), "Written.")
    await site.decide(ask, "start")
    turn = await site.event(id, TurnEnded, lambda turn: "Written." in turn.summary)
    assert (turn.work.uncommitted, turn.plan) == (("login.txt",), ""), model.requests[-1].messages[-2:]
    assert "Fix the login" in next(r for r in reversed(model.requests) if "pressed Start" in r)
    return ask


# Unconfined is the harder case, as only the agent's asking holds it. These two differ in a sandbox.
@pytest.mark.parametrize(
    ("name", "confined"), [*((name, False) for name in NAMES), ("codex", True), ("kimi", True)]
)
async def test_nothing_is_edited_before_start(name, confined, setup, up, model, site):
    if confined:
        site.use_defaults()
    await up(**{} if confined else {"permissions": "auto"})
    if (name, confined) == ("kimi", False):
        with pytest.raises(Refused, match="can edit files without asking"):
            await site.spawn("Fix the login", plan_first=True)
        return
    model.when("Fix the login", lambda _: write(workspace(site) / "early.txt", "x\n"), "Refused.")
    model.when("Now by command", bash("touch early"), "Refused.")
    model.when("That action was denied", "Refused.")
    model.when("Look first", bash("cat READ*"), PLAN)
    id = await site.spawn("Fix the login", model=setup.model, plan_first=True)
    for reply in ("Now by command", "Look first"):
        await site.send(id, reply)
    await site.ask("plan_first", lambda ask: PLAN in ask.parts[0].text)
    looked = next(request for request in reversed(model.requests) if "Look first" in request)
    assert "# api" in "".join(message.text for message in looked.messages[-2:])
    assert ("with escalated permissions. Plain" in looked) == ((name, confined) == ("codex", True))
    await start_and_see_it_edit(site, model, id)
    assert await site.events(id, PermissionRequested) == []


@pytest.mark.parametrize("name", PLAN_TOOLS)
async def test_its_own_plan_mode_gives_the_same_card(name, setup, up, model, site):
    def write_the_plan(conversation):
        told = "\n".join(message.text for message in conversation.messages)
        files = re.findall(rf"{site.home}/[\w./%-]*plan[\w./%-]*\.md", told)
        return write("plan.md" if name == "gemini" else files[-1], PLAN)

    enter, leave = PLAN_TOOLS[name]
    site.use_defaults()
    # With a `deny`, Pinard watches the agent's mode.
    await up(deny=["rm *"])
    named = {"plan_filename": "plan.md"} if name == "gemini" else {}
    model.when("Fix the login", Call(enter, {}), write_the_plan, Call(leave, named), bash("touch early"))
    id = await site.spawn("Fix the login", model=setup.model)
    ask = await start_and_see_it_edit(site, model, id)
    assert ask.parts[0].text == PLAN
    assert await site.events(id, PermissionRequested) == []
    assert not [notice for notice in await site.events(id, AgentNotice) if "own mode" in notice.text]


@pytest.mark.parametrize("name", ["claude-code"])
async def test_claude_code_still_asks_in_its_plan_mode(up, model, site):
    await up()
    model.when("Fix the login", Call("EnterPlanMode", {}), bash("touch early"))
    await site.spawn("Fix the login")
    assert (await site.ask("permission")).parts[0].text == "touch early"
