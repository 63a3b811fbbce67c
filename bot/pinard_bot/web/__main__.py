"""`python -m pinard_bot.web ROOT`, as the supervisor runs it. It prints no link: its output is a log."""

import asyncio
import sys
from pathlib import Path

from pinard_bot.web.process import running
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import UsageError
from pinard_core.service import announce_ready, serve


async def _run(vignoble: Vignoble) -> None:
    async with running(vignoble, patient=True):
        announce_ready()
        await asyncio.Future()


try:
    found = Vignoble.find(Path(sys.argv[1]))
    serve(_run(found), found.env)
except UsageError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
