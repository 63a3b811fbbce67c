"""A real worker under a hold. It says that it is idle only once it has chosen to take nothing."""

import pytest

pytestmark = pytest.mark.long


async def test_it_finishes_its_turn_parks_and_loses_nothing(rig):
    gate = rig.root / "gate"
    await rig.send(f"!wait {gate}")
    await rig.start()
    await rig.next("turn_started")
    await rig.control("hold")
    await rig.until(lambda: "[held" in rig.pane.read_text())
    await rig.send("second")
    await rig.send("third")
    gate.touch()
    await rig.next("agent_idle")
    await rig.control("park")
    assert (await rig.next("session_ended")).reason == "parked"
    await rig.kill()

    rig.session = rig.session.but(holds={"freeze": "Frozen."})
    await rig.start()
    await rig.next("agent_idle")
    assert len(rig.prompts) == 1
    await rig.control("release")
    await rig.until(lambda: len(rig.all("turn_ended")) == 3)
    assert rig.prompts[1:] == ["second", "third"]


async def test_a_hold_that_comes_while_it_starts_is_heard_before_any_message(rig):
    await rig.send("first")
    for action in ("hold", "release", "hold"):
        await rig.control(action, launch=1)
    await rig.start()
    await rig.next("agent_idle")
    assert rig.prompts == []
    await rig.control("release")
    await rig.next("turn_ended")
    assert rig.prompts == ["first"]
