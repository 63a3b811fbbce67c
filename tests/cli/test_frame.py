import json
import re
import subprocess
import sys

import click
import pytest

from pinard_core.cli import main


async def test_the_help_imports_nothing_heavy(pinard):
    done = await pinard("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +([\w.]+)", done.err))
    assert "spawn" in done.out
    assert "click" in imported
    assert not imported & {"pydantic", "nats", "yaml", "slack_bolt", "asyncio", "importlib.metadata"}


def imported_by(*modules):
    code = f"import sys, {', '.join(f'pinard_core.{name}' for name in modules)}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    return {name.removeprefix("pinard_core.") for name in imported}


def test_status_imports_only_what_it_reads():
    imported = imported_by("cli.fleet.status")
    assert {"nats", "model.sessions"} <= imported
    ours = ("model.events", "model.asks", "model.schedules", "bus.joining", "config.schema", "daemon")
    assert not imported & {"aiohttp", "yaml", "rich", "libtmux", "cryptography", "filelock", *ours}


def test_the_supervisor_imports_no_records_as_each_component_waits_for_it():
    imported = imported_by("cli.operate.running", "supervisor.process")
    assert "config.schema" in imported
    assert not imported & {"client.records", "store.records", "cryptography"}


async def test_the_help_lists_our_verbs_and_other_packages(pinard):
    verbs = {entry["verb"] for entry in json.loads((await pinard("HELP", "--json")).out)}
    assert {"up", "attach", "demo"} <= verbs
    assert "Usage: pinard check [OPTIONS]" in (await pinard("help", "check")).out


def test_every_listed_verb_loads():
    context = click.Context(main)
    names = main.list_commands(context)
    assert [main.get_command(context, name).name for name in names] == names


async def test_the_version(pinard):
    assert re.fullmatch(r"pinard \d+\.\d+\.\d+\n", (await pinard("--version")).out)


@pytest.mark.parametrize(
    ("words", "said"), [(["STAUTS"], "Did you mean 'status'?"), (["check"], "Run `pinard init")]
)
async def test_wrong_usage_exits_with_2(pinard, words, said):
    done = await pinard(*words)
    assert (done.code, done.out) == (2, "")
    assert said in done.err


async def test_the_nearest_naming_of_a_vignoble_wins(pinard, tmp_path):
    for name in ("after", "before", "variable", "above"):
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "vignes.yaml").write_text(f"agent_rules: {name}\nvignes:")

    async def chosen(*words, **variables):
        done = await pinard(*words, "--json", cwd=tmp_path / "above/inner", **variables)
        return json.loads(done.out)["agent_rules"]

    before, variable = ("--vignoble", "../../before"), {"PINARD_VIGNOBLE": "../../variable"}
    assert await chosen(*before, "check", "--vignoble=../../after", **variable) == "after"
    assert await chosen(*before, "check", **variable) == "before"
    assert await chosen("check", **variable) == "variable"
    assert await chosen("check") == "above"


@pytest.mark.parametrize("verb", ["logs", "gc", "doctor"])
def test_on_a_host_a_verb_of_the_servers_says_what_to_do_there(aoc, tmp_path, monkeypatch, verb):
    usual, own = tmp_path / ".local/share/pinard/hosts/host-team", tmp_path / "own"
    for folder in (usual, own):
        (folder / "workspaces").mkdir(parents=True)
        (folder / "pinard-host.json").touch()
    said = aoc(verb, code=2)
    assert "run that on the server" in said
    assert f"{usual}/.state/workers/SESSION/worker.log" in said
    assert "pinard init" not in said
    assert "pinard init" in aoc(verb, "--vignoble", "elsewhere", code=2)
    monkeypatch.chdir(own / "workspaces")
    assert f"{own}/.state/workers" in aoc(verb, code=2)
