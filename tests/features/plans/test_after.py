"""`spawn --after`, on a whole installation."""

from pathlib import Path

import pytest

from pinard_core.model.commands import Kill, Restore
from pinard_core.model.errors import Refused
from tests.support.gitlab import merge_request, use_gitlab

pytestmark = pytest.mark.long


async def test_it_waits_without_a_slot_and_starts_from_the_merged_work(site):
    await site.up(max_workers=1)
    first = await site.spawn("!commit a.txt from-the-first")
    ran = await site.pinard("spawn", "api", "--after", first[-6:], "!do cat a.txt")
    id, sentence = ran.out.strip(), f"Waits for {first} to merge."
    assert sentence in ran.err
    await site.send(id, "sent while it waited")
    with pytest.raises(Refused, match=sentence):
        await site.btw(id, "anyone there?")
    await site.session(await site.spawn("overtakes it"), last_turn="finished")
    await site.crash("daemon")
    session = await site.session(id, status="waiting", launch=0)
    assert not Path(session.workspace).exists()
    assert first in " ".join(
        line for line in (await site.pinard("status")).out.splitlines() if "Waits" in line
    )

    await site.decide(await site.ask("needs_approval"), "approve")
    await site.prompted("sent while it waited")
    assert Path(session.workspace, "a.txt").read_text() == "from-the-first"


async def test_a_person_decides_when_the_first_ends_without_merging(site):
    await site.up()
    first = await site.spawn("changes nothing")
    second = await site.spawn("the second", after=[first])
    third = await site.spawn("the third", after=[second])
    await site.command(Kill, session=first)
    ask = await site.ask("not_merged")
    assert ask.session == second
    await site.command(Restore, session=first)
    assert "restored" in (await site.closed(ask)).outcome

    await site.command(Kill, session=first)
    await site.decide(await site.ask("not_merged"), "kill")
    await site.session(second, status="killed", launch=0)
    await site.decide(await site.ask("not_merged", lambda ask: ask.session == third), "start")
    await site.prompted("the third")
    assert not any("the second" in prompt for prompt in site.prompts)


async def test_an_issue_waits_and_starts_from_what_was_merged_on_the_server(site, gitlab):
    api = use_gitlab(site, gitlab, ci=False)
    api.open_issue("lead", "The second", assignee=None)
    await site.up(runtime="process")
    first = await site.spawn("!commit a.txt from-the-first")
    id = (await site.pinard("spawn", "api", "--issue", 1, "--after", first)).out.strip()
    await site.session(id, status="waiting", issue=1, launch=0)
    api.merge(await merge_request(api), "lead")
    session = await site.session(id, last_turn="finished")
    assert Path(session.workspace, "a.txt").read_text() == "from-the-first"
