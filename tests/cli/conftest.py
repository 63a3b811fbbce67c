import asyncio
import os
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from pinard_core.cli import main


@pytest.fixture
def pinard(tmp_path):
    """Runs the real command, by default in `tmp_path`, with a scratch HOME."""

    async def run(*words, cwd=tmp_path, stdin=b"", **variables):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), "LOGNAME": "lead", **variables}
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-m",
            "pinard_core",
            *words,
            cwd=cwd,
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        out, err = await process.communicate(stdin)
        assert b"Traceback" not in err, err.decode()
        return SimpleNamespace(code=process.returncode, out=out.decode(), err=err.decode())

    return run


@pytest.fixture
def aoc(tmp_path, monkeypatch):
    """Runs a verb in this process, which suits those that only read and write files."""
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": os.environ["PATH"]})
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        result = CliRunner().invoke(main, words, prog_name="aoc", catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run
