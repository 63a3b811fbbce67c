"""What ACP lets an agent do, and few agents do."""

import json
import sys

from tests.standins import puppet
from tests.worker import acp_script


def asking(id, *kinds):
    call = {"toolCallId": "c", "kind": "execute", "title": "make", "rawInput": {"command": "make"}}
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in (*kinds, "reject_once")]
    params = {"sessionId": "s", "toolCall": call, "options": options}
    return {"id": id, "method": "session/request_permission", "params": params}


def update(kind, **fields):
    return {
        "method": "session/update",
        "params": {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}},
    }


async def start(rig, **vigne):
    await rig.start(profile={"command": [sys.executable, acp_script.__file__, str(rig.log)]}, vigne=vigne)


async def test_a_mode_is_set_back_a_withdrawn_request_closes_and_a_conversation_is_resumed(rig):
    await start(rig)
    modes = [update("current_mode_update", currentModeId=mode) for mode in ("plan", "yolo")]
    option = update("config_option_update", configOptions=[{"id": "mode", "currentValue": "auto"}])
    await rig.turn(json.dumps([*modes, None, option, None]))
    assert rig.calls("session/set_mode") == [{"sessionId": "s", "modeId": "ask"}] * 2
    assert [notice.text.split("'")[1] for notice in rig.all("agent_notice")] == ["yolo", "auto"]

    withdrawal = {"method": "$/cancel_request", "params": {"requestId": 7}}
    await rig.turn(json.dumps([asking(7, "allow_once"), withdrawal, None]))
    assert rig.all("permission_closed")[0].request == rig.all("permission_requested")[0].request
    assert puppet.decisions(rig.log) == ["cancelled"]

    await rig.kill()
    await start(rig)
    await rig.turn("[]")
    assert (len(rig.calls("session/new")), rig.calls("session/resume")[0]["sessionId"]) == (1, "s")
    assert len(rig.calls("session/prompt")[-1]["prompt"]) == 1


async def test_with_no_allow_once_a_person_is_told_that_it_lasts_and_allow_allows(rig):
    await start(rig, allow=["make"])
    await rig.send(json.dumps([asking(1, "allow_once"), None, asking(2, "allow_always"), None]))
    request = await rig.next("permission_requested")
    assert "from now on" in request.deed
    await rig.control("permission", request=request.request, allow=True)
    await rig.next("turn_ended")
    assert puppet.decisions(rig.log) == ["allow_once", "allow_always"]
