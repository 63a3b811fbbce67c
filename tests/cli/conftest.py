import asyncio
import os
import sys
from types import SimpleNamespace

import pytest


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
