"""Keeps the metrics and health endpoint as the configuration wants it."""

from contextlib import AbstractAsyncContextManager

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import keep_listening


def _wanted(config: Config) -> tuple[str, int] | None:
    return (config.monitoring.bind, config.monitoring.port) if config.monitoring.port else None


async def _serve_forever(daemon: Daemon) -> None:
    def listening(address: tuple[str, int]) -> AbstractAsyncContextManager[None]:
        # Its libraries would cost every daemon time and memory.
        from pinard_core.features.monitoring import endpoint

        return endpoint.listening(daemon, *address)

    await keep_listening(daemon, "monitoring", _wanted, listening)


DUTY = Duty(_serve_forever)
