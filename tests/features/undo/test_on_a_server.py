"""Undo and revert on GitLab, which squashes, and changes to a held session's messages."""

import pytest

from pinard_core.features.freeze.model import FreezeWork, Thaw
from pinard_core.features.reverts.model import Revert
from pinard_core.features.sessions.model import Amend
from pinard_core.features.undo.model import Redo, Undo
from pinard_core.model.events import Rewound
from pinard_core.model.messages import InboxMessage
from tests.features.undo.turns import rewind, turn
from tests.journeys.gitlab.watching import pushed
from tests.support.gitlab import merge_request, use_gitlab
from tests.support.site import ORIGIN


async def merged_once(site, gitlab):
    api = use_gitlab(site, gitlab)
    api.squash_option = "always"
    await site.up(runtime="process")
    id = await site.spawn("!commit a.txt one")
    api.merge(await merge_request(api), "lead")
    await site.session(id, status="merged")
    return api, id


@pytest.mark.long
async def test_undo_stops_at_an_earlier_squash(site, gitlab):
    api, id = await merged_once(site, gitlab)
    await turn(site, id, "!commit b.txt two")
    await site.session(id, lambda session: str(session.merge_request.seen.number) == "2")
    session = await rewind(site, Undo, id, "first")
    assert (session.work.head, session.merge_request) == ("", None)
    await site.command(Undo, session=id, id="second")
    event = await site.event(id, Rewound, lambda event: event.command == "second")
    assert "was merged" in event.card.parts[0].text
    assert api.read(session.branch, "a.txt") == "one"


@pytest.mark.long
async def test_git_alone_does_not_revert_the_second_of_two_squashes(site, gitlab):
    api, id = await merged_once(site, gitlab)
    await turn(site, id, "!commit b.txt two")
    api.merge(await merge_request(api, 2), "lead")
    await site.session(id, lambda session: len(session.merged_heads) == 2)
    reverter = (await site.command(Revert, session=id, origin=ORIGIN)).session
    assert not (await site.session(reverter, last_turn="finished")).work.head
    assert "merge request !2" in site.prompts[-1]


@pytest.mark.parametrize("conflict", [False, True])
async def test_git_reverts_a_squash_unless_it_conflicts(site, gitlab, conflict):
    api, id = await merged_once(site, gitlab)
    api.push("main", {"a.txt" if conflict else "other.txt": "later"})
    reverter = (await site.command(Revert, session=id, origin=ORIGIN)).session
    session = await site.session(reverter, last_turn="finished")
    assert not session.work.uncommitted
    assert len(site.prompts) == 1 + conflict
    files = site.git("ls-files", "*.txt", cwd=session.workspace)
    assert files == ("a.txt" if conflict else "other.txt")


@pytest.mark.long
async def test_under_a_freeze_undo_voids_an_approval_and_a_queued_message_can_change(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up(runtime="process")
    id = await site.spawn("!commit a.txt one")
    request = await merge_request(api)
    await turn(site, id, "!commit a.txt two")
    await pushed(api, request, "a.txt", "two")
    api.run_pipeline(request, "success")
    ask = await site.ask("needs_approval")
    await site.command(FreezeWork)
    await site.decide(ask, "approve")
    for kind, text in ((Undo, "one"), (Redo, "two")):
        await site.command(kind, session=id, id=text)
        assert (await site.event(id, Rewound, lambda event, text=text: event.command == text)).done
        await pushed(api, request, "a.txt", text)

    inbox = site.bus.subjects.inbox((await site.session(id)).address).subject
    for name, text in (("regretted", None), ("tpyo", "mended")):
        await site.bus.connection.store(
            inbox, InboxMessage(id=name, message=name, sender="tester").encode(), name
        )
        assert "change is kept" in (await site.command(Amend, session=id, message=name, text=text)).text
    await site.command(Thaw)
    await site.prompted("mended")
    assert len(site.prompts) == 3
    assert not (await site.session(id)).merge_request.approval
    assert request.state == "opened"
