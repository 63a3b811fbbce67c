import os
import signal

import pytest

from pinard_core.model.errors import Refused
from pinard_core.model.events import Answer, PipelineFailed
from tests.standins import puppet
from tests.support.site import eventually, until_exists


async def test_a_request_outlives_the_daemon_and_the_bus_and_continues_once(site):
    await site.up()
    counter = site.folder / "counter"
    id = await site.spawn(f"!run echo ran >> {counter}")
    ask = await site.ask("permission")
    await site.session(id, state="needs_input")
    await site.crash("daemon", "bus")

    (listed,) = (await site.pinard("asks", "--json")).json
    assert (listed["id"], listed["options"]) == (ask.id, ["allow", "always", "deny"])
    await site.pinard("decide", ask.id, "allow")
    late = await site.pinard("decide", ask.id, "deny", status=1)
    assert "Allowed by" in late.err
    await site.session(id, state="idle", launch=1)
    assert (counter.read_text(), puppet.decisions(site.log)) == ("ran\n", ["allow-once"])
    await eventually(lambda: [e["refused"] for e in site.audit() if e["action"] == "decide"] == [False, True])


async def test_when_the_agent_dies_its_card_closes_and_a_late_click_does_nothing(site):
    await site.up()
    await site.spawn(f"!run touch {site.folder}/ran")
    ask = await site.ask("permission")
    os.kill(puppet.pids(site.log)[0], signal.SIGKILL)
    assert "died" in (await site.closed(ask)).outcome
    with pytest.raises(Refused, match="died"):
        await site.decide(ask, "allow")
    assert not (site.folder / "ran").exists()


async def test_always_covers_that_command_in_that_session_and_nothing_else(site):
    await site.up()
    id = await site.spawn("!run echo one\n!run echo one\n!run echo one two")
    await site.decide(await site.ask("permission"), "always")
    await site.decide(await site.ask("permission", lambda ask: "two" in ask.parts[0].text), "deny")
    assert (await site.event(id, Answer)).text.split() == ["one", "one", "denied"]
    assert puppet.decisions(site.log) == ["allow-once", "allow-once", "reject"]
    other = await site.spawn("!run echo one")
    assert (await site.ask("permission")).session == other


async def test_feedback_waits_while_a_request_is_open(site):
    gate = site.folder / "gate"
    await site.up(vigne={"tests": {"command": f"{until_exists(gate)}; echo the reason; exit 1"}})
    id = await site.spawn("!commit a.txt one")
    await site.session(id, status="ci_running")
    await site.send(id, "!run echo asked")
    ask = await site.ask("permission")
    gate.touch()
    await site.event(id, PipelineFailed)
    assert site.asks() == [ask]
    assert len(site.prompts) == 2
    await site.decide(ask, "allow")
    await site.prompted("the reason\n")
