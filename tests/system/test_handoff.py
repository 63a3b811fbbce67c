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
