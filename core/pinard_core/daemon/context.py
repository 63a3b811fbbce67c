"""What every duty works with."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import Keyring
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.alerts import Alerts
from pinard_core.daemon.forges import Forges
from pinard_core.daemon.routing import Router
from pinard_core.model.commands import Command, Result
from pinard_core.model.text import Redactor
from pinard_core.store.records import Store

if TYPE_CHECKING:
    from pinard_core.daemon.duty import Duty


@dataclass
class Daemon:
    vignoble: Vignoble
    config: Config
    store: Store
    bus: Bus
    host: Router
    forges: Forges
    alerts: Alerts
    redact: Redactor
    keyring: Keyring
    duties: Sequence["Duty"]
    # Each is called when `config` has been replaced, or another file of the vignoble has changed.
    on_reload: list[Callable[[], None]] = field(default_factory=list)
    # Each is called with a vigne whose forge or tracker says that a poll is worth making now.
    on_webhook: list[Callable[[str], None]] = field(default_factory=list)
    # Each is called with a command that was carried out or refused, its result, and the seconds that it took.
    on_served: list[Callable[[Command, Result, float], None]] = field(default_factory=list)
    # Held while a command is carried out, whether a person's or a conductor's.
    commanding: asyncio.Lock = field(default_factory=asyncio.Lock)

    def vigne(self, name: str) -> Vigne:
        return self.config.vigne(name)
