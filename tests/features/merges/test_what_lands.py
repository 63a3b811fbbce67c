"""A card shows what would land, and an approval is for exactly that."""

import os
from types import SimpleNamespace

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.features.merges.daemon.inspection import inspect
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Approval, Checks, MergeRequest, Pipeline, Snapshot
from tests.journeys.gitlab.watching import showing
from tests.support.gitlab import merge_request, use_gitlab
from tests.support.records import a_session

LINES = [f"line {number}\n" for number in range(30)]


def edited(*numbers, added=None):
    lines = [text.upper() if number in numbers else text for number, text in enumerate(LINES)]
    return "".join(lines if added is None else [*lines[:added], "check()\n", *lines[added:]])


class Forge:
    """The site's repository as a server, with a branch `topic`. Pinard reads from a clone."""

    def __init__(self, site):
        self.site = site
        site.commit("a.txt", edited())
        site.git("clone", "-q", site.repo, site.folder / "clone")
        site.git("switch", "-qc", "topic")
        site.commit("a.txt", edited(added=10))
        scm = SimpleNamespace(git_env=lambda _: {})
        self.daemon = SimpleNamespace(
            vigne=lambda _: Vigne(path=site.folder / "clone"),
            forges=SimpleNamespace(scm=lambda _: scm),
            vignoble=SimpleNamespace(env={"PATH": os.environ["PATH"], "HOME": str(site.home)}),
        )
        self.session = a_session(branch="topic", push_url=site.repo.as_uri())

    def on(self, branch, *words):
        self.site.git("switch", "-q", branch)
        return self.site.git(*words) if words else self.site

    async def look(self):
        head, base = self.site.git("rev-parse", "topic", "main").split()
        seen = Snapshot(number=1, head=head, base=base, pipeline=Pipeline(checks=Checks.PASSED))
        found = await inspect(self.daemon, self.session, seen)
        request = MergeRequest(seen=seen, inspection=found, approval=Approval(commit=head, by="lead"))
        self.session = self.session.but(merge_request=request)
        return found


@pytest.mark.parametrize(
    "update", [(), ("merge", "main"), ("rebase", "main"), ("commit", "--amend", "-mNew")]
)
async def test_the_change_is_the_same_after_an_update_or_a_move_of_the_base(site, update):
    forge = Forge(site)
    before = await forge.look()
    forge.on("main").commit("a.txt", edited(8))
    forge.on("topic", *update)
    now = await forge.look()
    assert (now.change, now.files.text) == (before.change, "a.txt  +1 -0")
    assert (now.tree != before.tree, before.commit in now.commits) == (True, True)


async def test_the_same_line_in_another_place_is_another_change(site):
    forge = Forge(site)
    before = await forge.look()
    forge.on("main").commit("b.txt", "other\n")
    forge.on("topic").commit("a.txt", edited(added=20))
    now = await forge.look()
    assert (now.files, now.change != before.change) == (before.files, True)


async def test_a_file_that_the_target_has_moved_is_shown_where_it_would_land(site):
    forge = Forge(site)
    before = await forge.look()
    forge.on("main", "mv", "a.txt", "auth.txt")
    site.git("commit", "-qm", "Move")
    now = await forge.look()
    assert (now.files.text, now.change != before.change) == ("auth.txt  +1 -0", True)


async def test_a_conflict_is_seen_before_the_forge_says_so_and_an_outage_decides_nothing(site):
    forge = Forge(site)
    forge.on("main").commit("a.txt", edited(9, 10))
    assert (await forge.look()).conflict
    site.commit("b.txt", "other\n")
    forge.session = forge.session.but(push_url=(site.folder / "away").as_uri())
    with pytest.raises(PinardError):
        await forge.look()


async def test_files_that_the_target_dropped_do_not_come_back_unshown_or_past_a_rule(site):
    site.commit("deploy.tf", "dropped\n")
    await site.up(poll_seconds=3600, vigne={"approvals": {"paths": {"*.tf": {"count": 2}}}})
    await site.spawn("!commit a.txt one")
    card = await site.ask("needs_approval")
    site.git("reset", "-q", "--hard", "HEAD^")

    await site.decide(card, "approve")
    new = await site.ask("needs_approval", showing("deploy.tf  +1 -0"))
    assert "2" in next(part.text for part in new.parts if part.label == "Approvals")
    assert "is void" in new.parts[0].text
    assert site.git("ls-tree", "--name-only", "main") == "README.md"


@pytest.mark.long
async def test_an_open_card_is_replaced_and_not_redrawn_when_the_forges_target_is_rewound(site, gitlab):
    api = use_gitlab(site, gitlab, ci=False)
    before = api.head("main")
    api.push("main", {"dropped.txt": "gone\n"})
    site.use_defaults()
    await site.up()
    await site.spawn("!commit a.txt one")
    await merge_request(api)
    card = await site.ask("needs_approval")

    site.git("update-ref", "refs/heads/main", before, cwd=api.repository.path)
    assert "main has moved" in (await site.closed(card)).outcome
    new = await site.ask("needs_approval")
    assert "dropped.txt" in next(part.text for part in new.parts if part.label == "Since main moved")
