"""The bot as a process: every platform that has tokens, on one connection to the bus."""

import asyncio
import contextlib
import logging
from functools import partial

from pinard_bot.component import platforms
from pinard_bot.inbound.chat import converse
from pinard_bot.model.platform import Rejected
from pinard_bot.platforms import PLATFORMS
from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.bus.store_loss import on_one_store
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble, given_vignoble
from pinard_core.model.commands import BOT
from pinard_core.model.errors import ConfigError
from pinard_core.model.health import Health
from pinard_core.model.roles import Directory
from pinard_core.model.text import secrets_in
from pinard_core.system.service import announce_ready, pauses, retry_forever, serve

log = logging.getLogger(__name__)

# Once one platform serves, how long the others may keep the bot from being ready.
_STRAGGLER_SECONDS = 3


class _Readiness:
    """The bot is ready when one platform serves, and the others serve, have failed or are late."""

    def __init__(self, names: list[str]) -> None:
        self._awaited = set(names)
        self._serving = False

    def serves(self, name: str) -> None:
        self._serving = True
        asyncio.get_running_loop().call_later(_STRAGGLER_SECONDS, announce_ready)
        self.settled(name)

    def settled(self, name: str) -> None:
        self._awaited.discard(name)
        if self._serving and not self._awaited:
            announce_ready()


def main() -> None:
    with given_vignoble() as vignoble:
        serve(run(vignoble), vignoble.env)


async def run(vignoble: Vignoble) -> None:
    """Serve until cancelled. Raises ConfigError once no platform is left that can work."""
    if not (names := platforms(vignoble)):
        tokens = ", or ".join(" and ".join(each.tokens) for each in PLATFORMS.values())
        raise ConfigError(f"There is no chat token. Put {tokens}, in {vignoble.env_file}.")
    async with (
        connect(vignoble, BOT, patient=True) as bus,
        on_one_store(bus),
        View.follow(bus, *PUBLIC) as view,
    ):
        await _directory_published(view)
        readiness = _Readiness(names)
        failures = await asyncio.gather(*(_serve(vignoble, bus, view, name, readiness) for name in names))
    raise ConfigError(" ".join(failures))


async def _directory_published(view: View) -> None:
    # Until then everybody would be taken for a stranger.
    while not view.live(Directory):
        with contextlib.suppress(TimeoutError):
            await view.until(lambda: view.live(Directory), 30)
            return
        log.warning("Waiting for the daemon to start for the first time.")


async def _serve(vignoble: Vignoble, bus: Bus, view: View, name: str, readiness: _Readiness) -> str:
    """Why the platform stopped. The others carry on."""
    ready, waits = partial(readiness.serves, name), pauses(1, 120)
    while True:
        try:
            platform = PLATFORMS[name].connect(vignoble.env)
            await converse(bus, view, platform, ready=ready, secrets=secrets_in(vignoble.env))
        except (ConfigError, Rejected) as error:
            await _report(bus, name, str(error))
            return str(error)
        except Exception:
            # Ending the process would cut the other platforms off too.
            log.exception("The connection to %s failed", name)
            title = PLATFORMS[name].title
            await _report(bus, name, f"Pinard is reconnecting to {title}. See why: pinard logs bot")
        else:
            return f"The connection to {name} ended."
        finally:
            readiness.settled(name)
        await asyncio.sleep(next(waits))


async def _report(bus: Bus, name: str, problem: str) -> None:
    log.warning("%s", problem)
    await retry_forever(partial(bus.report, Health(component=name, problems={"connection": problem})))
