"""`commit` from chat, in a repository with a pre-commit hook."""

import pytest

from pinard_core.model.events import TurnEnded

pytestmark = pytest.mark.long


async def refused_by_a_hook(site, **config):
    """The hook leaves a mark outside the workspace, if it can."""
    mark, hook = site.folder / "hook-ran", site.repo / "hooks/pre-commit"
    hook.parent.mkdir()
    hook.touch(0o755)
    site.commit("hooks/pre-commit", f"#!/bin/sh\ntouch {mark}\n! grep -H FIXME a.txt\n")
    site.git("config", "core.hooksPath", "hooks")
    site.use_defaults()
    await site.up(**config)
    id = await site.spawn("!do echo FIXME > a.txt")
    await site.session(id, last_turn="finished")
    await site.pinard("commit", id)
    return id, mark


async def test_commit_from_chat_runs_the_hook_confined_and_shows_its_refusal(site):
    id, mark = await refused_by_a_hook(site)
    ended = await site.event(id, TurnEnded, lambda event: event.outcome == "failed")
    assert "a.txt:FIXME" in ended.error
    assert (ended.work.head, ended.work.uncommitted, mark.exists()) == ("", ("a.txt",), False)
    await site.does(id, "echo fixed > a.txt")
    await site.pinard("commit", id)
    await site.ask("needs_approval")


async def test_a_person_is_asked_before_a_hook_runs_unconfined(site):
    id, mark = await refused_by_a_hook(site, sandbox=False)
    first = await site.ask("permission")
    assert "grep -H FIXME" in str(first.parts)
    await site.decide(first, "deny")
    denied = await site.event(id, TurnEnded, lambda event: event.outcome == "failed")
    assert (denied.work.head, mark.exists()) == ("", False)

    await site.pinard("commit", id)
    second = await site.ask("permission", lambda ask: ask.id != first.id)
    await site.interrupt(id)
    await site.closed(second)
    await site.pinard("commit", id)
    await site.decide(await site.ask("permission"), "allow")
    await site.event(id, TurnEnded, lambda event: "a.txt:FIXME" in event.error)
    assert mark.exists()
