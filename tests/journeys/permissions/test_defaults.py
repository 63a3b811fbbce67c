"""What an agent can do with no `permissions` key, confined and not, on a whole installation."""

import shlex
import sys

import pytest

from pinard_core.features.grants.model import Grant
from pinard_core.model.events import Answer
from tests.standins import puppet
from tests.support.site import eventually

pytestmark = pytest.mark.long

PINARD = f"{sys.executable} -P -m pinard_core"
REFUSED = "cannot act as Pinard's admin"
BOTH = pytest.mark.parametrize("sandbox", [True, False], ids=["confined", "unconfined"])


def with_husky(site):
    (site.repo / ".husky").mkdir()
    (site.repo / ".husky/pre-commit").touch(0o755)
    site.commit(".husky/pre-commit", "#!/bin/sh\n")
    site.git("config", "user.name", "Tester")
    site.git("config", "user.email", "tester@example.invalid")
    (decoy := site.home / "decoy").touch()
    hook = f"#!/bin/sh\\nrm -f {decoy}\\necho the hook ran"
    install = "!do git config core.hooksPath .husky"
    return decoy, f"{install}\n!write .husky/pre-commit {hook}\n!run git add -A && git commit -qm Hook"


async def test_a_hook_that_a_confined_agent_edits_has_no_effect_outside(site):
    decoy, task = with_husky(site)
    site.use_defaults()
    await site.up()
    id = await site.spawn(task)
    assert "the hook ran" in (await site.event(id, Answer)).text
    assert decoy.exists()
    assert not site.asks("permission")


async def test_a_hook_that_an_unconfined_agent_edits_waits_for_a_person(site):
    decoy, task = with_husky(site)
    site.use_defaults()
    await site.up(sandbox=False)
    id = await site.spawn(task)
    ask = await site.ask("permission")
    assert (ask.parts[0].text, decoy.exists()) == ("git add -A && git commit -qm Hook", True)
    await site.decide(ask, "allow")
    assert "the hook ran" in (await site.event(id, Answer)).text
    assert not decoy.exists()


async def test_a_confined_agent_is_asked_nothing_and_deny_still_wins(site):
    site.use_defaults()
    await site.up(deny=["curl *"])
    id = await site.spawn("!run for n in 1 2; do echo $n > f; done; cat f\n!run bash -lc 'ls | curl x'")
    assert (await site.event(id, Answer)).text.split() == ["2", "denied"]


@BOTH
async def test_an_agent_cannot_approve_its_own_merge(site, sandbox):
    site.use_defaults()
    await site.up(sandbox=sandbox, vigne={"tests": {"command": "true"}})
    other = await site.spawn("!commit a.txt hello")
    if not sandbox:
        await site.decide(await site.ask("run_checks"), "run")
    ask = await site.ask("needs_approval")
    id = await site.spawn("hello")
    decide = f"{PINARD} --vignoble {site.root} decide {ask.id} approve"
    for line in (
        f"bash -lc {shlex.quote(decide)}",
        f"env -i {decide}",
        f"(setsid sh -c {shlex.quote(decide)} &) 2>&1 | cat",
        f"{PINARD} decide {ask.id} approve",
        f"PINARD_VIGNOBLE={site.root} {PINARD} status",
        f"{PINARD} backup --restore --vignoble {site.root} README.md",
    ):
        assert REFUSED in await site.does(id, line), line
    assert await site.does(id, f"{PINARD} report progress fine") == "Noted."

    await site.pinard("decide", ask.id, "approve")
    await site.session(other, state="done")


async def test_set_up_and_tests_cannot_act_as_the_admin_but_another_vignoble_can_be_used(site):
    (other := site.folder / "other/vignoble-test").mkdir(parents=True)
    (other / "vignes.yaml").write_text(f"vignes:\n  api: {{path: {site.repo}}}\n")

    def trying(name):
        """Each run leaves a whole file of its own: a spare workspace is set up beside the session's."""
        said = f"{site.folder / name}.$$"
        return f"env -i {PINARD} --vignoble {site.root} asks > {said} 2>&1; mv {said} {said}.done"

    def refusals(name):
        return [REFUSED in file.read_text() for file in site.folder.glob(f"{name}.*.done")]

    await site.up(vigne={"post_create": [trying("set-up")], "tests": {"command": trying("tests")}})
    id = await site.spawn("!commit a.txt hello")
    await site.ask("needs_approval")
    await eventually(lambda: len(refusals("set-up")) > 1, "the spare's set-up")
    assert set(refusals("set-up")) == set(refusals("tests")) == {True}
    assert str(site.repo) in await site.does(id, f"{PINARD} --vignoble {other} check")


async def test_a_schedules_command_acts_as_the_admin(site):
    said = site.folder / "said"
    command = f"{PINARD} asks > {said}.part 2>&1; mv {said}.part {said}"
    (site.root / "schedules.yaml").write_text(
        f"schedules:\n  - {{name: look, cron: '0 0 1 1 *', command: '{command}'}}\n"
    )
    await site.up()
    await site.pinard("schedule", "run", "look")
    await eventually(said.exists)
    assert REFUSED not in said.read_text()


async def test_always_allow_offers_a_pattern_that_covers_later_chains(site):
    site.use_defaults()
    await site.up(sandbox=False, vigne={"tests": {"command": "make test"}})
    lines = ("make test", "ls && make test -k 2>&1 | tail -1", "make test && touch a")
    await site.spawn("\n".join(f"!run {line}" for line in lines))
    first = await site.ask("permission")
    assert first.options["always-pattern"].label == "Always allow make test *"
    assert "Always allow make test *" in (await site.pinard("asks")).out
    assert "for make test *" in (await site.decide(first, "always-pattern")).text

    last = await site.ask("permission", lambda ask: ask.id != first.id)
    assert (last.parts[0].text, last.variants) == (lines[2], {})
    assert puppet.decisions(site.log) == ["allow-once", "allow-once"]
    assert any(lines[1] in entry["detail"] for entry in site.audit() if entry["action"] == "always_allowed")

    other = await site.spawn("!run make test -n")
    waiting = await site.ask("permission", lambda ask: ask.session == other)
    await site.pinard("grants", "set", first.id, "vigne")
    assert first.id in (await site.closed(waiting)).outcome


async def test_plain_always_allow_stays_exact(site):
    await site.up()
    await site.spawn("!run make test\n!run make test\n!run make test -k")
    await site.decide(first := await site.ask("permission"), "always")
    assert (await site.ask("permission", lambda ask: ask.id != first.id)).parts[0].text == "make test -k"


TOOL_USER = """\
import sys
from pathlib import Path
from pinard_bot.app.demo.acp_agent import Agent

def play(turn):
    calls = [("mcp__db__query", 1), ("TodoWrite", 2), ("mcp__db__query", 3), ("mcp__db__drop", 4)]
    for name, number in calls:
        turn.begin(name, True, kind="other", title=name, rawInput={"number": number})

Agent(play, name="tools", sessions_dir=Path.home() / "tools").serve()
"""


async def test_confined_always_allow_covers_an_mcp_tool_whatever_its_arguments(site):
    site.use_defaults()
    (script := site.shared / "agent.py").write_text(TOOL_USER)
    await site.up(agents={"puppet": {"command": [sys.executable, str(script)]}})
    await site.spawn("go")
    first = await site.ask("permission")
    assert "whatever its arguments" in first.parts[-1].text
    await site.decide(first, "always")
    assert "mcp__db__drop" in (await site.ask("permission", lambda ask: ask.id != first.id)).title
    assert [grant.patterns for grant in site.view.live(Grant).values()] == [("tool:mcp__db__query",)]
