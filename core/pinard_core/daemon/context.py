"""What every duty works with."""

from collections.abc import Callable
from dataclasses import dataclass

from pinard_core.bus.access import Access
from pinard_core.bus.client import Bus
from pinard_core.bus.problems import Problems
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.forges import Forges
from pinard_core.daemon.store import Store
from pinard_core.host.interface import Host
from pinard_core.model.errors import ConfigError
from pinard_core.model.sessions import Address
from pinard_core.model.text import Redactor


@dataclass
class Daemon:
    vignoble: Vignoble
    config: Config
    store: Store
    bus: Bus
    host: Host
    forges: Forges
    problems: Problems
    redact: Redactor
    worker_access: Callable[[Address], Access]

    def vigne(self, name: str) -> Vigne:
        if name not in self.config.vignes:
            raise ConfigError(f"vignes.yaml no longer has the project '{name}'. Put it back to go on.")
        return self.config.vignes[name]
