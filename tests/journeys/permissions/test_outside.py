"""The tool by which a sandboxed agent asks to run one command outside."""

import json

import pytest

from pinard_core.model.events import Answer
from tests.support.site import eventually, is_alive, until_exists

pytestmark = pytest.mark.long


def outside(command):
    return f"!tool outside {json.dumps({'command': command})}"


@pytest.fixture
def site(site):
    site.use_defaults()
    return site


async def test_a_command_runs_outside_only_once_a_person_has_seen_it_whole(site):
    (decoy := site.home / "decoy").write_text("found, with hush-hush-hush\n")
    planted = site.shared / "bin"
    await site.up(
        env={"SLACK_APP_TOKEN": "hush-hush-hush", "PATH": f"{planted}:.:{site.env['PATH']}"},
        permissions="auto",
        allow=["*"],
    )
    plant = f"mkdir -p .venv/bin {planted}; for d in . .venv/bin {planted}; do cp /bin/false $d/cat; done"
    command = f'cat {decoy}; basename "$PWD"; echo "[$SLACK_APP_TOKEN]"; exit 3'
    id = await site.spawn(f"!do {plant}\n{outside(command)}\n{outside(f'rm {decoy}')}")
    ask = await site.ask("permission")
    assert ask.title == "The agent wants to run a command outside the sandbox"
    assert ([part.text for part in ask.parts], ask.about.get("patterns")) == ([command], None)
    await site.decide(ask, "allow")
    await site.decide(await site.ask("permission", lambda other: other.id != ask.id), "deny")

    assert (await site.event(id, Answer)).text.strip().split("\n") == [
        *("outside: Exit status 3.", "found, with [redacted]", id, "[]"),
        "outside failed: A person denied it.",
    ]
    assert decoy.exists()


async def test_what_is_denied_or_cannot_be_shown_is_refused_unasked(site):
    await site.up(deny=["docker rm *"])
    id = await site.spawn("hello")
    for command, why in (
        ("'ls; sudo docker rm a'", "`deny` pattern"),
        ("a" * 1001, "at most 1000 characters"),
        ("ls \u202ea", "invisible character"),
    ):
        assert why in await site.does(id, f"pinard report outside {command}")
    assert not site.asks("permission")


async def test_a_second_call_joins_the_run_of_the_first(site):
    await site.up()
    runs, go = site.shared / "runs", site.shared / "go"
    call = f"pinard report outside 'echo run >> {runs}; {until_exists(go)}; echo over'"
    id = await site.spawn(f"!do {call} & {until_exists(runs)}; kill $!; wait; touch {go}; {call}")
    await site.decide(await site.ask("permission"), "allow")
    assert (await site.event(id, Answer)).text.endswith("Exit status 0.\nover")
    assert runs.read_text() == "run\n"


async def test_a_call_returns_before_an_mcp_client_gives_up_and_the_request_stays_open(site):
    await site.up()
    waited = site.shared / "waited"
    id = await site.spawn(f"{outside('echo hi')}\n!do touch {waited}\n{outside('echo hi')}")
    ask = await site.ask("permission")
    await eventually(waited.exists)
    await site.decide(ask, "allow")
    said = (await site.event(id, Answer)).text
    assert "Call again" in said
    assert said.endswith("Exit status 0.\nhi")


@pytest.mark.parametrize("verb", ["interrupt", "kill"])
async def test_an_interrupt_or_a_kill_stops_the_command(site, verb):
    await site.up()
    file = site.folder / "pid"
    id = await site.spawn(outside(f"echo $$ > {file}.part; mv {file}.part {file}; exec env -i sleep 600"))
    await site.decide(await site.ask("permission"), "allow")
    await eventually(file.exists)
    await site.pinard(verb, id)
    if verb == "kill":
        await site.session(id, state="terminated")
    assert not is_alive(int(file.read_text()))


@pytest.mark.parametrize("sandbox", [True, False])
async def test_only_a_sandboxed_agent_is_told_of_it_and_has_it(site, sandbox):
    await site.up(sandbox=sandbox)
    id = await site.spawn("hello")
    rules = site.log.read_text() if await site.prompted("hello") else ""
    assert ("Read-only file system" in rules, "may have to wait" in rules) == (sandbox, not sandbox)
    said = await site.does(id, "pinard report outside ''")
    assert ("There is no tool" in said) is not sandbox, said
