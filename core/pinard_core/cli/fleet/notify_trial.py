"""`pinard notify --test`. It sends from this process, so nothing need be running."""

import asyncio
import secrets
from collections.abc import Sequence

from pinard_core.client.output import say
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.model.cards import Priority
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.names import pick
from pinard_core.model.notifications import Alert
from pinard_core.model.record import utc_now
from pinard_core.plugins.target import Target


def try_notifiers(vignoble: Vignoble, names: Sequence[str], priority: Priority) -> None:
    config = load(vignoble)
    if not (notifiers := config.notifiers):
        raise ConfigError(f"There is nothing to test. Add `notifiers` to {vignoble.config_file}.")
    chosen = dict.fromkeys(pick("notifier", name, notifiers) for name in names or notifiers)
    alert = Alert(
        id=secrets.token_hex(16),
        event="test",
        priority=priority,
        at=utc_now(),
        title="A test from Pinard",
        text="This notifier works. There is nothing to do.",
        vignoble=vignoble.name,
    )
    targets = [
        Target(name, notifiers[name], lambda: vignoble.env, config.plugins, vignoble) for name in chosen
    ]
    if failures := asyncio.run(_try_all(targets, alert)).count(False):
        raise PinardError(f"{failures} of {len(targets)} failed.")


async def _try_all(targets: list[Target], alert: Alert) -> list[bool]:
    return await asyncio.gather(*(_try(target, alert) for target in targets))


async def _try(target: Target, alert: Alert) -> bool:
    try:
        await target.send(alert)
    except PinardError as error:
        say(f"{target.name}: failed. {error}")
        return False
    say(f"{target.name}: accepted.")
    return True
