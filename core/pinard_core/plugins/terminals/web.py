"""The dashboard's terminal page, in this person's browser."""

import asyncio
import contextlib
import html
import shlex
import subprocess
import sys
from collections.abc import Sequence

from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.bus.sign_in import local_link
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import PinardError
from pinard_core.model.text import secrets_in
from pinard_core.system.files import write_through
from pinard_core.system.local_user import speaker

# A browser that was not running yet does not exit, so only an early failure can be seen.
_FAILURE_SECONDS = 3
_ADVICE = "Set BROWSER to your browser's command, or open the link that `pinard dashboard` prints."


class WebTerminal:
    def __init__(self, vignoble: Vignoble) -> None:
        self._vignoble = vignoble

    async def open(self, title: str, argv: Sequence[str]) -> None:
        """The page gets the pane over the bus, so no program is run."""
        async with connect(self._vignoble, LOCAL) as bus:
            await open_dashboard(self._vignoble, bus, f"/sessions/{title}/terminal", title)


async def open_dashboard(vignoble: Vignoble, bus: Bus, path: str, name: str) -> None:
    """Open a page of the dashboard as the local admin, by way of a private file with that name."""
    link = await local_link(bus, speaker().user, path)
    # The link signs in an admin, and anyone on the machine can read a browser's arguments.
    page = vignoble.state / "open" / f"{name}.html"
    write_through(page, f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">'.encode())
    await asyncio.to_thread(browse, vignoble, page.as_uri())


def browse(vignoble: Vignoble, address: str) -> None:
    """Open the address in a browser that is given none of Pinard's secrets."""
    secrets = secrets_in(vignoble.env)
    env = {name: value for name, value in vignoble.env.items() if value not in secrets}
    command = env.get("BROWSER", "").strip() or ("open" if sys.platform == "darwin" else "xdg-open")
    quiet = subprocess.DEVNULL
    try:
        words = [*(word for word in shlex.split(command) if word != "%s"), address]
        browser = subprocess.Popen(
            words, env=env, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise PinardError(f"Could not run {command}: {error}. {_ADVICE}") from error
    with contextlib.suppress(subprocess.TimeoutExpired):
        if browser.wait(_FAILURE_SECONDS):
            raise PinardError(f"{command} did not open a browser. {_ADVICE}")
