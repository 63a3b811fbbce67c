import pytest

from pinard_core.model.commands import Handoff
from pinard_core.model.errors import Refused, UsageError
from tests.standins import puppet
from tests.support.site import eventually


async def test_another_agent_goes_on_in_the_same_workspace(site):
    log = site.folder / "other" / "log.jsonl"
    log.parent.mkdir()
    agents = site.config["agents"] | {"other": {"command": puppet.command(log=log)}}
    await site.up(agents=agents)
    id = await site.spawn("Mend the login.\n!do echo draft > notes.txt\n!say I wrote notes.")
    before = await site.session(id, last_turn="finished")

    with pytest.raises(UsageError, match="other"):
        await site.command(Handoff, session=id, agent="othr")
    with pytest.raises(Refused, match="already"):
        await site.command(Handoff, session=id, agent="puppet")
    await site.pinard("handoff", id[-6:], "other", "!do cat notes.txt")

    after = await site.session(id, lambda session: "draft" in session.summary, agent="other")
    assert after.workspace == before.workspace
    (prompt,) = await eventually(lambda: puppet.prompts(log))
    assert "> Mend the login." in prompt
    assert "I wrote notes." in prompt
    assert not puppet.entries(log, "session/load")


@pytest.mark.long
async def test_handoffs_that_no_agent_has_heard_keep_their_notes_and_cost_no_more_turns(site):
    log, gate = site.folder / "other" / "log.jsonl", site.folder / "gate"
    log.parent.mkdir()
    agents = site.config["agents"] | {"other": {"command": puppet.command(log=log, models="big")}}
    await site.up(agents=agents, max_workers=1)
    await site.spawn(f"!wait {gate}")
    id = await site.spawn("Mend the login.")
    await site.command(Handoff, session=id, agent="other", text="Keep the old route.")
    await site.command(Handoff, session=id, agent="other", model="bgi", text="Add a test.")
    gate.touch()
    await site.session(id, lambda session: "refused the model 'bgi'" in session.detail)

    await site.command(Handoff, session=id, agent="puppet")
    await site.session(id, last_turn="finished")
    await site.send(id, "That is all.")
    await site.prompted("That is all.")
    _, task, *rest = site.prompts
    assert task.endswith("Mend the login.")
    assert rest == ["Keep the old route.\n\nAdd a test.", "That is all."]


@pytest.mark.long
async def test_a_handoff_in_mid_turn_gives_the_note_first_and_once(site):
    log = site.folder / "other" / "log.jsonl"
    log.parent.mkdir()
    await site.up(agents=site.config["agents"] | {"other": {"command": puppet.command(log=log)}})
    id = await site.spawn(f"!wait {site.folder / 'never'}")
    await site.prompted("!wait")
    await site.command(Handoff, session=id, agent="other", text="Stop waiting.")
    await site.session(id, last_turn="finished")
    await site.send(id, "That is all.")
    await eventually(lambda: "That is all." in puppet.prompts(log))
    first, _ = puppet.prompts(log)
    assert first.index("Stop waiting.") < first.rindex("> !wait")
