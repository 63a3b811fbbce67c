"""Takes a fleet off the server: its project to the GitLab stand-in, and its workers to hosts."""

import contextlib
import io
import math
from collections.abc import AsyncIterator

from benchmarks.scale.fleet import Fleet
from tests.standins.gitlab import FakeGitLab
from tests.support.hosts import Estate

HOSTS = 3


@contextlib.asynccontextmanager
async def on_hosts(team: Fleet, sessions: int) -> AsyncIterator[Estate]:
    """Pinard must be stopped, and is started here. Each host has a network namespace, which needs root."""
    site, people = team.site, team.site.config["people"]
    async with FakeGitLab(site.folder / "gitlab") as gitlab:
        estate = Estate(site, gitlab, namespaces=True)
        try:
            site.configure({"runs_on": "far"}, listen=estate.listen, people=people, poll_seconds=None)
            await team.up()
            for number in range(HOSTS):
                await estate.host(f"host{number}", math.ceil(sessions / HOSTS), ["far"], ("instant",))
            yield estate
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                await estate.close()
