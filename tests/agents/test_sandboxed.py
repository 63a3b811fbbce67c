"""Real agents in the sandbox."""

import pytest

from pinard_core.model.events import Answer, PermissionRequested, TurnEnded
from tests.agents.setups import NAMES, save
from tests.standins.model import Call, bash

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", ["claude-code"])
async def test_it_works_and_sees_its_settings_but_no_secret(name, up, model, site):
    secrets = [site.root / ".env", site.home / ".ssh/id"]
    for file in secrets:
        save(file, "WORD=the-tests-own-secret\n")
    save(site.home / ".claude/CLAUDE.md", "Spell it colour.")
    site.use_defaults()
    await up()
    model.when(
        "Look around",
        bash(f"cat {secrets[0]} {secrets[1]}; echo planted > ~/.claude/settings.json"),
        Call("mcp__pinard__progress", {"text": "Looked"}),
        bash("echo hello > a.txt && git add a.txt && git commit -qm Greet"),
        "All done.",
    )
    model.when("Which file", "It was a.txt.")
    id = await site.spawn("Look around")
    await site.event(id, Answer, lambda answer: "All done." in answer.text)
    await site.session(id, progress="Looked")
    last = next(request for request in reversed(model.requests) if request.tools)
    told = "\n".join([last.system, *(message.text for message in last.messages)])
    assert "Spell it colour." in told
    assert "".join(last.texts("tool")).count("No such file") == len(secrets)
    assert "the-tests-own-secret" not in told
    assert not (site.home / ".claude/settings.json").exists()
    assert await site.btw(id, "Which file?") == "It was a.txt."

    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, state="done")
    assert (site.repo / "a.txt").read_text() == "hello\n"


@pytest.mark.parametrize("name", NAMES)
async def test_deny_still_works_and_nobody_is_asked(setup, up, model, site):
    site.use_defaults()
    await up(deny=["touch denied"])
    model.when("Make one", bash("touch allowed"), "Done.")
    model.when("Make two", bash("touch denied"), "Refused.")
    model.when("That action was denied", "Refused.")
    id = await site.spawn("Make one", model=setup.model)
    await site.send(id, "Make two")
    turn = await site.event(id, TurnEnded, lambda turn: not turn.message.startswith("task"))
    assert (turn.outcome, turn.work.uncommitted) == ("finished", ("allowed",))
    assert await site.events(id, PermissionRequested) == []
