import asyncio
import os
import subprocess
import uuid

import pytest

from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.system.processes import MARKER, Process, TimedOut, family, run, stop_family
from tests.host.support import Repository, process_in

ENV = {"PATH": os.environ["PATH"]}


async def test_only_the_end_of_a_long_output_is_kept():
    finished = await run(["sh", "-c", "cat; seq 100000; exit 3"], env=ENV, within=30, keep=13, stdin=b"x")
    assert (finished.code, finished.output, finished.cut) == (3, "99999\n100000\n", True)


async def test_a_missing_program_is_named():
    with pytest.raises(PinardError, match="Could not run no-such-program"):
        await run(["no-such-program"], env=ENV, within=30)


async def test_a_time_out_keeps_the_output_so_far():
    with pytest.raises(TimedOut) as caught:
        await run(["sh", "-c", "echo begun; sleep 300"], env=ENV, within=0.5)
    assert caught.value.output.startswith("begun\n")


async def test_a_cancel_stops_children_and_orphans(tmp_path):
    script = "(sleep 300 & echo $! > orphan); sleep 300 & echo $! > child; wait"
    task = asyncio.create_task(run(["sh", "-c", script], env=ENV, within=60, cwd=tmp_path))
    child, orphan = await process_in(tmp_path / "child"), await process_in(tmp_path / "orphan")
    task.cancel()
    await asyncio.wait([task])
    assert not child.alive
    await asyncio.wait_for(orphan.exited(), 30)


async def test_a_zombie_is_dead_and_a_reused_pid_is_another_process():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        process = Process.find(child.pid)
        assert process.alive
        assert not Process(child.pid, process.started - 1).alive
        child.stdin.close()
        await process.exited()
        os.kill(child.pid, 0)
        assert not process.alive


async def test_an_orphan_that_ignores_sigterm_is_found_by_its_marker_and_stopped(tmp_path):
    marker = uuid.uuid4().hex
    script = "trap '' TERM; sleep 300 >/dev/null 2>&1 & echo $! > orphan"
    await run(["sh", "-c", script], env=ENV | {MARKER: marker}, within=30, cwd=tmp_path)
    orphan = await process_in(tmp_path / "orphan")
    assert (family(marker=marker), family(marker=marker + "x")) == ({orphan}, set())
    await stop_family(marker=marker, grace=0.05)
    assert not orphan.alive


async def test_git_runs_no_hook_commits_with_no_identity_and_fails_in_its_own_words(tmp_path):
    repo = Repository(tmp_path / "repo", tmp_path)
    hook = repo.path / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    repo.git("config", "user.name", "Owner")
    git = await Git(repo.path, repo.env).authored()
    await git("commit", "--allow-empty", "-m", "Empty")
    assert repo.git("log", "-1", "--format=%an %ae") == "Owner pinard@localhost"
    with pytest.raises(GitError, match="pathspec 'nothing' did not match"):
        await git("add", "nothing")
    with pytest.raises(ConfigError, match=r"Merging needs git 99\.0 or later, and this is git version"):
        await git.require((99, 0), "Merging")
