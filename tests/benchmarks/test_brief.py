"""Each benchmark still runs. No figure is judged."""

import asyncio
import os
import pkgutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import benchmarks
from benchmarks.verbs.steps import unaccounted
from pinard_core.verbs import VERBS

FOLDER = Path(benchmarks.__file__).parent
TESTED_ELSEWHERE = {"campaign", "day", "soak", "first_try"}


def is_benchmark(module):
    """A benchmark's docstring begins with the command that runs it."""
    file = FOLDER / (f"{module.name}/__main__.py" if module.ispkg else f"{module.name}.py")
    return file.exists() and (module.ispkg or file.read_text().startswith('"""`python -m benchmarks.'))


NAMES = {module.name for module in pkgutil.iter_modules([str(FOLDER)]) if is_benchmark(module)}


def has_namespaces():
    trial = "unshare --net ip link add a type veth peer name b"
    return not os.geteuid() and not subprocess.run(trial, shell=True, capture_output=True).returncode


def test_the_search_finds_benchmarks_and_not_their_helpers():
    assert {"asks", "latency", "verbs", *TESTED_ELSEWHERE} <= NAMES
    assert not {"rig", "figures", "instant_agent"} & NAMES


def test_each_verb_is_timed_or_left_out_for_a_reason():
    assert unaccounted([*VERBS, "new"]) == ["new"]


@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="they use Linux's sandbox, D-Bus and namespaces")
@pytest.mark.parametrize("name", sorted(NAMES - TESTED_ELSEWHERE))
async def test_it_runs_briefly(name):
    if name == "scale" and not has_namespaces():
        pytest.skip("it needs root, and network namespaces")
    argv = (sys.executable, "-m", f"benchmarks.{name}", "--brief")
    process = await asyncio.create_subprocess_exec(*argv, cwd=FOLDER.parent, stdout=asyncio.subprocess.PIPE)
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), 500)
    finally:
        if process.returncode is None:
            # On this signal it stops what it has started.
            process.send_signal(signal.SIGINT)
            await process.wait()
    assert process.returncode == 0
    assert "|---|" in printed.decode()
