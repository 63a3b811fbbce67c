"""Applies changes to the configuration."""

import asyncio
import logging

from pinard_core.config.schema import Config
from pinard_core.config_files import last_good, parcelles
from pinard_core.config_files.loader import Loaded, load_with_warnings
from pinard_core.config_files.watching import Watch
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.model.errors import ConfigError
from pinard_core.model.roles import Directory
from pinard_core.plugins import registry

log = logging.getLogger(__name__)

_ALERT = "configuration"


async def reload_forever(daemon: Daemon) -> None:
    # It tells of every event, and most are about other files.
    logging.getLogger("watchfiles").setLevel(logging.WARNING)
    watch, first = Watch(daemon.vignoble), daemon.config
    last_good.save(daemon.vignoble, first)
    # The files may have changed since the daemon read them, or it may have started on the last good ones.
    await _reload(daemon, watch)
    if daemon.config != first:
        _announce(daemon)
    while True:
        await watch.changed()
        await _reload(daemon, watch)
        _announce(daemon)


async def _reload(daemon: Daemon, watch: Watch) -> None:
    try:
        loaded = await asyncio.to_thread(load_with_warnings, daemon.vignoble)
    except ConfigError as mistake:
        # A file that was caught half written is read again, and is nobody's mistake.
        if not watch.stale:
            daemon.alerts.note(_ALERT, last_good.explained(mistake))
    else:
        # What was read just before an edit from chat must not undo it. A stale file is read again.
        if loaded.config != daemon.config and not watch.stale:
            await apply(daemon, loaded)
        daemon.alerts.clear(_ALERT)
    if not watch.stale:
        publish(daemon)


async def apply(daemon: Daemon, loaded: Loaded) -> None:
    daemon.config = config = loaded.config
    await daemon.forges.reconfigure(config)
    last_good.save(daemon.vignoble, config)
    publish(daemon)
    log.info("Applied the new configuration.")
    for warning in loaded.warnings:
        log.warning("%s", warning)


def publish(daemon: Daemon) -> None:
    """Give surfaces their part of the configuration. It does not await, so an older reading never wins."""
    loaded, directory = parcelles.load(daemon.vignoble, daemon.config.vignes), daemon.config.directory()
    with daemon.store.change() as change:
        before = change.get(Directory, directory.id) or directory
        change.save(directory.but(parcelles=loaded.profiles(before.parcelles), agents=_agents(daemon.config)))


def _agents(config: Config) -> dict[str, tuple[str, ...]]:
    """Each agent's name, those of the configuration first, with the models that it names for them."""
    pairs = [(name, settings.model) for name, settings in config.agents.items()]
    pairs += [(vigne.agent, vigne.model) for vigne in config.vignes.values() if vigne.agent]
    pairs += [(name, "") for name in registry.names("agent")]
    return {name: tuple(sorted({model for of, model in pairs if of == name and model})) for name, _ in pairs}


def _announce(daemon: Daemon) -> None:
    for listener in daemon.on_reload:
        listener()


DUTY = Duty(reload_forever)
