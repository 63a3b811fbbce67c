"""Merging on the whole system: a run that meets the brake and a red result, and a patch too long to read."""

import pytest

from tests.support.site import eventually, until_exists

pytestmark = pytest.mark.long


async def test_a_run_waits_out_a_freeze_and_stops_at_a_red_result(site):
    gate = site.folder / "gate"
    gate.touch()
    command = f"{until_exists(gate)}; ! [ -e a.md -a -e c.md ]"
    await site.up(vigne={"tests": {"command": command}, "reactions": {"pipeline_failed": "notify"}})
    ids = []
    for name in "abcd":
        ids.append(await site.spawn(f"Change it\n!commit {name}.md {name}"))
        await site.ask("needs_approval", lambda ask: ask.session == ids[-1])
    first, second, red, left = ids

    def merged():
        return site.git("ls-tree", "--name-only", "main").split()[1:]

    mark = (await site.pinard("merges", "--json")).json["mark"]
    gate.unlink()
    await site.pinard("merges", mark)
    await eventually(lambda: merged() == ["a.md"])
    await site.pinard("freeze")
    gate.touch()
    await site.session(second, lambda session: not session.merge_request.approval.queued)
    await site.crash("daemon")
    assert merged() == ["a.md"]

    await site.pinard("thaw")
    await site.ask("needs_approval", lambda ask: ask.session == left)
    assert merged() == ["a.md", "b.md"]
    assert f"stopped at {red}" in (await site.session(left)).merge_request.refusal
    await site.session(first, state="done")


async def test_the_merge_reaction_leaves_to_a_person_what_could_hide_a_secret(site):
    await site.up(vigne={"tests": {"command": "true"}}, reactions={"needs_approval": "merge"})
    await site.spawn("Long\n!run seq 12000 > long.txt && git add long.txt\n!commit a.md a")
    await site.decide(await site.ask("permission"), "allow")
    ask = await site.ask("needs_approval")
    assert "Could not look: long.txt" in "\n".join(part.text for part in ask.parts)
    assert site.git("ls-tree", "--name-only", "main").split() == ["README.md"]
