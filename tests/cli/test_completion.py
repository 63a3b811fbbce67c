import asyncio
import json
import os
import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pinard_core.cli import main

CONFIG = "vignes: {api: {}, no: {}, 'a *': {}}\nagents: {house: {}}\npeople: {lead: {}}\nmistake: 1\n"


@pytest.fixture(autouse=True)
def vignoble(tmp_path, monkeypatch):
    records = {"sessions/api--api-1": "", "sessions/ended/api--api-0": "", "asks/k3": "permission"}
    for name, kind in (records | {"asks/ended/k2": "permission"}).items():
        (file := tmp_path / f".state/{name}.json").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"kind": kind}))
    (tmp_path / "vignes.yaml").write_text(CONFIG)
    (tmp_path / "schedules.yaml").write_text("schedules: [{name: deps}]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PINARD_VIGNOBLE", raising=False)


def tab(line):
    words = f"pinard {line}".split(" ")
    env = {"_PINARD_COMPLETE": "bash_complete", "COMP_WORDS": " ".join(words)}
    env["COMP_CWORD"] = str(len(words) - 1)
    done = CliRunner().invoke(main, prog_name="pinard", env=env, catch_exceptions=False)
    assert done.stderr == ""
    return [offer.removeprefix("plain,") for offer in done.stdout.split()]


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("doc", ["doctor"]),
        ("help doc", ["doctor"]),
        ("doctor --j", ["--json"]),
        ("completion f", ["fish"]),
        ("spawn ", ["api", "no"]),
        ("spawn api ", []),
        ("spawn --project api ", []),
        ("spawn --project n", ["no"]),
        ("spawn api --agent c", ["claude-code", "codex", "cursor"]),
        ("spawn api --agent h", ["house"]),
        ("kill ", ["api--api-1"]),
        ("logs api", ["api--api-1"]),
        ("send api--api-1 ", []),
        ("restore ", ["api--api-0", "api--api-1"]),
        ("decide ", ["k3"]),
        ("decide k3 al", ["allow", "always"]),
        ("decide k2 ", []),
        ("schedule add nightly a", ["api"]),
        ("schedule pause ", ["deps"]),
        ("unschedule ", ["deps"]),
        ("stauts ", []),
    ],
)
def test_what_a_tab_offers(line, offers):
    assert tab(line) == offers


def test_the_named_vignoble_counts_and_a_missing_one_offers_nothing(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert tab("spawn a") == []
    assert tab(f"--vignoble {tmp_path} spawn a") == tab(f"spawn --vignoble {tmp_path} a") == ["api"]


@pytest.mark.parametrize("text", ["vignes: [", "", "- a", "vignes: 3"])
def test_a_broken_file_is_silent(tmp_path, text):
    (tmp_path / "vignes.yaml").write_text(text)
    assert (tab("spawn "), tab("kill ")) == ([], ["api--api-1"])


async def test_verbs_complete_with_no_heavy_import(pinard):
    line = {"_PINARD_COMPLETE": "bash_complete", "COMP_WORDS": "pinard ", "COMP_CWORD": "1"}
    done = await pinard(PYTHONPROFILEIMPORTTIME="1", **line)
    assert "plain,setup" in done.out
    assert not set(re.findall(r"\| +(\w+)", done.err)) & {"pydantic", "nats", "yaml"}


async def test_the_script_serves_both_names_in_a_real_bash(tmp_path):
    script = """
        eval "$(pinard completion bash)"
        tab() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
            registered=($(complete -p $1)); ${registered[-2]} $1; echo "${COMPREPLY[@]}"
        }
        tab pinard doc; tab aoc kill ''
    """
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    bash = await asyncio.create_subprocess_exec("bash", "--norc", "-c", script, env=env, **pipes)
    assert (await bash.communicate())[0] == b"doctor\napi--api-1\n"
