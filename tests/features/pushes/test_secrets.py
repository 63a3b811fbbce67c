"""A commit that holds a token, on the whole system."""

import os
import signal

import pytest

from pinard_core.features.undo.model import Undo
from pinard_core.model.commands import Restore
from tests.features.pushes.support import KEY, LEAK, TOKEN, as_the_user
from tests.features.undo.turns import rewind, turn
from tests.support.gitlab import merge_request, use_gitlab


async def test_a_commit_with_a_token_is_held_until_a_person_lets_exactly_it_go(site, gitlab):
    as_the_user(site)
    api = use_gitlab(site, gitlab)
    site.use_defaults()
    await site.up()
    id = await site.spawn(f"Keys\n{LEAK}\n!do git rm -q key.txt; git commit -qm Remove\n!commit a.txt A")
    ask = await site.ask("secret")
    session = await site.session(id)
    assert "key.txt:1" in ask.parts[0].text and TOKEN[4:] not in ask.model_dump_json()

    os.kill(session.worker_pid, signal.SIGKILL)
    await site.crash("daemon")
    await site.session(id, lambda now: now.launch > session.launch, state="idle")
    await turn(site, id, "!commit b.txt B")
    assert [each.id for each in site.asks()] == [ask.id]
    assert list(api.branches) == ["main"]

    await site.decide(ask, "push")
    first = (await merge_request(api)).sha
    await site.send(id, LEAK)
    assert (await site.ask("secret")).about["commits"] != ask.about["commits"]
    assert api.head(session.branch) == first


@pytest.mark.long
async def test_the_agent_cannot_hide_a_secret_and_the_ask_lasts_until_the_commit_is_gone(site):
    as_the_user(site)
    site.use_defaults()
    await site.up(env={"DEPLOY_TOKEN": "pinards-own-1"})
    hide = "echo '* -diff' > .git/info/attributes; git config diff.external true"
    id = await site.spawn(f"!do mkdir -p .git/info; {hide}\n!commit a.txt pinards-own-1")
    first = await site.ask("secret")
    assert not site.git("branch", "--list", "pinard/*")
    await site.decide(first, "send")
    await site.prompted("a.txt:1")
    second = await site.ask("secret", lambda ask: ask.id != first.id)

    await site.decide(second, "kill")
    await site.session(id, state="terminated")
    await site.command(Restore, session=id)
    third = await site.ask("secret")
    await site.send(id, "!do echo safe > a.txt; git commit -qa --amend --no-edit")
    assert (await site.closed(third)).decision is None
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, state="done")
    assert "pinards-own-1" not in site.git("log", "-p", "main")


@pytest.mark.long
async def test_an_undo_does_not_push_what_was_held(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up(runtime="process")
    id = await site.spawn("!commit key.pem " + KEY.replace("\n", r"\n"))
    ask = await site.ask("secret")
    await turn(site, id, "!commit b.txt B")
    await rewind(site, Undo, id, "first")
    assert (list(api.branches), [each.id for each in site.asks()]) == (["main"], [ask.id])
    await rewind(site, Undo, id, "second")
    await site.closed(ask)
