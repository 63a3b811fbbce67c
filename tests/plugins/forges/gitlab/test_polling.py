"""A poll names the merge requests that changed, and no others."""

from datetime import timedelta

import pytest

from pinard_core.model.errors import Unavailable
from tests.support.gitlab import propose


async def test_the_next_poll_names_each_change_though_the_servers_clock_is_behind(gitlab, plugin):
    gitlab.clock.skew = timedelta(hours=-3)
    api, scm = gitlab.project, plugin()
    mr, _ = propose(api, files={"a.txt": "two\n"}), propose(api, "other")
    run = api.run_pipeline(mr)
    watched = {number: await scm.snapshot(number) for number in (1, 2)}
    for change in (
        # So soon after the last change that it leaves `updated_at` as it was.
        lambda: api.comment(mr, "lead", "Why?", thread=True),
        lambda: api.set_status(run, "success"),
        lambda: api.push("fix", {"b.txt": "more\n"}),
        lambda: api.close(mr, "lead"),
    ):
        asked = len(gitlab.requests)
        assert await scm.poll(watched) == set()
        assert len(gitlab.requests) - asked <= 4
        change()
        assert await scm.poll(watched) == {1}
        before, watched[1] = watched[1], await scm.snapshot(1)
        assert watched[1] != before


async def test_an_approval_and_a_resolved_thread_are_found_though_no_list_shows_them(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    note = api.comment(mr, "lead", "Why?", thread=True)
    for change in (lambda: api.approve(mr, "lead"), lambda: api.resolve(note, "lead")):
        watched = {1: await scm.snapshot(1)}
        assert await scm.poll(watched) == set()
        change()
        assert await scm.poll(watched) | await scm.poll(watched) == {1}


async def test_a_change_is_named_until_it_has_been_read(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api)
    watched = {1: await scm.snapshot(1)}
    api.run_pipeline(mr, "failed")
    gitlab.clock.skew += timedelta(hours=1)
    gitlab.fail(502, "/pipelines$")
    with pytest.raises(Unavailable):
        await scm.poll(watched)
    assert await scm.poll(watched) == {1}
    gitlab.fail(502, "/approvals$")
    with pytest.raises(Unavailable):
        await scm.snapshot(1)
    assert await scm.poll(watched) == {1}
    assert await plugin().poll(watched) == {1}


async def test_a_conflict_stands_while_gitlab_checks_again(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = propose(api, files={"a.txt": "two\n"})
    api.push("main", {"a.txt": "three\n"})
    assert (await scm.snapshot(1)).conflict
    api.push("main", {"a.txt": "one\n"})
    mr.detailed_status = "checking"
    watched = {1: await scm.snapshot(1)}
    assert watched[1].conflict
    mr.detailed_status = ""
    assert await scm.poll(watched) == {1}
    assert not (await scm.snapshot(1)).conflict
