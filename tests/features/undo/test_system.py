"""Undo, redo, revert, diff and changed messages, on the whole system."""

from pathlib import Path

import pytest

from pinard_core.features.undo.model import Redo, Undo
from pinard_core.model.errors import Refused
from pinard_core.model.events import Rewound
from tests.features.undo.turns import rewind, turn
from tests.journeys.surfaces.conftest import discord, slack  # noqa: F401
from tests.journeys.surfaces.platforms import on_both


async def test_a_clone_goes_back_to_its_start_and_forth_again_with_edits_by_hand(site):
    await site.up(vigne={"workspace": "clone"})
    id = await site.spawn("!commit a.txt one")
    first = await site.ask("needs_approval")
    folder = Path((await site.session(id, busy=False)).workspace)
    (folder / "mine.txt").write_text("by hand")

    await site.command(Undo, session=id)
    await site.crash("daemon")
    assert (await site.event(id, Rewound)).done
    session = await site.session(id, holds={}, merge_request=None)
    assert (await site.closed(first)).outcome
    assert not (session.ended or (folder / "a.txt").exists() or (folder / "mine.txt").exists())
    assert site.git("rev-parse", session.branch) == site.git("rev-parse", "main")
    assert "nothing to undo" in (await site.pinard("undo", id, status=1)).err

    await rewind(site, Redo, id, "again")
    assert site.git("status", "--porcelain", cwd=folder) == "?? mine.txt"
    assert (await site.ask("needs_approval")).about["commit"] == first.about["commit"]
    assert len(site.prompts) == 1


@pytest.mark.long
async def test_a_team_changes_its_mind_in_chat(site, slack, discord):  # noqa: F811
    go = site.folder / "go"
    threads = await on_both(site, slack, discord, f"!commit a.txt one\n!wait {go}", {})
    (chat, thread), id = next(iter(threads.items())), next(iter(threads.values())).session
    await site.session(id, busy=True)
    with pytest.raises(Refused, match="middle of a turn"):
        await site.command(Undo, session=id)
    kept = {}
    for each, its in threads.items():
        kept[each], dropped = await each.reply(its, "tpyo"), await each.reply(its, "regretted")
        await each.receipt(dropped, "queued")
        await each.fake.edit(kept[each], f"mended on {each.surface}")
        await each.fake.retract(dropped)
        await each.posted(its, f"{each.name}'s was withdrawn")
    go.touch()
    await site.prompted("mended on discord")
    await chat.fake.edit(kept[chat], "once more")
    await chat.posted(thread, "Too late to edit")
    await turn(site, id, "!commit b.txt two")
    assert site.prompts[1:3] == ["mended on slack", "mended on discord"]
    assert len(site.prompts) == 4

    await chat.command("diff", id, "b.txt")
    await chat.told("+two")
    await chat.command("undo", id)
    await chat.posted(thread, "undid a turn", "Redo")
    assert [file["path"] for file in (await site.pinard("diff", id, "--json")).json["files"]] == ["a.txt"]
    assert len(site.prompts) == 4
    head = (await turn(site, id, "hello")).work.head
    assert "lead undid the last turn" in site.prompts[-1]

    await site.decide(await site.ask("needs_approval", lambda ask: ask.about["commit"] == head), "approve")
    await site.session(id, state="done")
    with pytest.raises(Refused, match="was merged"):
        await site.command(Undo, session=id)
    await chat.until(lambda: "Revert" in thread.root.buttons)
    await chat.click(thread.root, "Revert")
    ask = await site.ask("needs_approval", lambda ask: ask.session != id)
    assert (site.repo / "a.txt").exists()
    await site.decide(ask, "approve")
    await site.session(ask.session, status="merged")
    assert site.git("ls-files") == "README.md"
    assert len(site.prompts) == 5
