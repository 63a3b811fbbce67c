"""The `notifier` slot: a one-way target, told one alert at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pinard_core.config.section import Section
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.notifications import Alert

Options = TypeVar("Options", bound=Section)


@dataclass(frozen=True)
class NotifierContext(Generic[Options]):
    options: Options
    # The vignoble's variables. An option whose name ends in `_env` names one of them, and it is a secret.
    env: Mapping[str, str]
    # For a target that is part of Pinard.
    vignoble: Vignoble | None = None

    def secret(self, variable: str) -> str:
        if not (value := self.env.get(variable, "").strip()):
            raise ConfigError(f"{variable} is not set. Put it in the vignoble's .env.")
        return value


class Busy(Unavailable):
    """The target said how long to wait."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Notifier(Protocol):
    """Delivers alerts to one target."""

    async def send(self, alert: Alert) -> None:
        """Try once to deliver the alert, under the caller's deadline. Return only if the target took it.

        Raises Unavailable if the same call may work later, and any other PinardError if it will not.
        """


class NotifierMaker(Protocol):
    @property
    def options(self) -> type[Section]:
        """The plugin's own keys in vignes.yaml. `Section` itself, if it has none."""

    def __call__(self, context: NotifierContext[Any]) -> Notifier:
        """Build the notifier, with no I/O. Raises ConfigError if a variable is missing or wrong."""
