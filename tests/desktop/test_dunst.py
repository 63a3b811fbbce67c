"""A real popup, on dunst."""

from pathlib import Path

from pinard_core.model.events import TurnEnded


async def test_a_click_on_dunst_lets_the_agent_continue(site, dunst, tmp_path):
    await site.up(env=dunst.env)
    id = await site.spawn("!run echo '<b>bold</b> &amp; <i>plain' > out.txt; cat out.txt")
    ask = await site.ask("permission")
    popup = await dunst.popup(ask)
    assert popup.buttons == {"allow": "Allow", "always": "Always allow", "deny": "Deny"}
    await dunst.screenshot(tmp_path / "popup.png")

    assert await dunst.click(popup, "allow")
    decision = (await site.closed(ask)).decision
    assert (decision.option, decision.surface) == ("allow", "desktop")
    await site.event(id, TurnEnded)
    assert Path((await site.session(id)).workspace, "out.txt").read_text() == "<b>bold</b> &amp; <i>plain\n"

    await site.send(id, "!run echo again")
    ask = await site.ask("permission")
    popup = await dunst.popup(ask)
    await site.decide(ask, "deny")
    await dunst.gone(popup)
    assert len(dunst.history) == 2
