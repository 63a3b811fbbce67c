"""`python -m pinard_bot.web ROOT`, as the supervisor runs it. It prints no link: its output is a log."""

import asyncio

from pinard_bot.web.process import running
from pinard_core.config.vignoble import Vignoble, given_vignoble
from pinard_core.system.service import announce_ready, serve


async def _run(vignoble: Vignoble) -> None:
    async with running(vignoble, patient=True):
        announce_ready()
        await asyncio.Future()


with given_vignoble() as found:
    serve(_run(found), found.env)
