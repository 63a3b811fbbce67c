"""The notifiers as a process: one feed for each target that vignes.yaml names now."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Mapping
from functools import partial

from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.bus.problems import Problems
from pinard_core.bus.store_loss import meeting, on_one_store
from pinard_core.bus.subjects import EVENTS
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.config.plugins import NotifierSettings
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.config_files.loader import load
from pinard_core.config_files.watching import Watch
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.health import Health
from pinard_core.model.notifications import Alert
from pinard_core.plugins.target import Target
from pinard_core.system.service import announce_ready, retry_forever
from pinard_notifiers import news
from pinard_notifiers.component import targets_of
from pinard_notifiers.feed import Feed, Sender, keep_cursors, load_cursor

log = logging.getLogger(__name__)

COMPONENT = "notifiers"


class Feeds:
    def __init__(
        self,
        bus: Bus,
        view: View,
        tasks: asyncio.TaskGroup,
        env: Callable[[], Mapping[str, str]],
        vignoble: Vignoble | None = None,
    ) -> None:
        self._bus = bus
        self._view = view
        self._tasks = tasks
        self._env = env
        self._vignoble = vignoble
        self._problems = Problems(bus, COMPONENT)
        self._running: dict[str, tuple[object, asyncio.Task[None]]] = {}
        # For its plugins, and the priorities in its reactions.
        self.config = Config(vignes={})
        tasks.create_task(self._problems.report_forever())

    async def apply(self, notifiers: Mapping[str, NotifierSettings], *, from_start: bool = False) -> None:
        """Run a feed for each of these, and no other. One whose settings are unchanged is not disturbed."""
        for name, (settings, task) in list(self._running.items()):
            if (notifiers.get(name), self.config.plugins) != settings:
                task.cancel()
                await asyncio.wait([task])
                del self._running[name]
                self._problems.clear(name)
        await retry_forever(partial(keep_cursors, self._bus, set(notifiers)))
        for name, settings in notifiers.items():
            if name not in self._running:
                cursor = await retry_forever(
                    partial(load_cursor, self._bus, self._view, name, from_start=from_start)
                )
                target = Target(name, settings, self._env, self.config.plugins, self._vignoble)
                sender = Sender(target, self._problems)
                feed = Feed(self._bus, self._view, name, settings, sender, cursor, self._ranked)
                self._running[name] = (settings, self.config.plugins), self._tasks.create_task(feed.run())
                log.info("Following the news for %s.", name)

    def _ranked(self, alert: Alert) -> Alert:
        return news.ranked(self.config, alert)


async def run(vignoble: Vignoble) -> None:
    # It tells of every event, and most are about other files.
    logging.getLogger("watchfiles").setLevel(logging.WARNING)
    watch = Watch(vignoble)
    config = last_good.load(vignoble).config
    async with connect(vignoble, LOCAL, patient=True) as bus:
        await retry_forever(bus.notes.revision)
        try:
            async with on_one_store(bus), View.follow(bus, *PUBLIC) as view, asyncio.TaskGroup() as tasks:
                feeds = Feeds(bus, view, tasks, lambda: Vignoble(vignoble.root).env, vignoble)
                feeds.config = config
                async with meeting(bus, EVENTS, vignoble.state / "notifiers-store") as replaced:
                    await feeds.apply(targets_of(config), from_start=replaced)
                announce_ready()
                while True:
                    await watch.changed()
                    # The daemon tells of a mistake, and the targets stay as they were.
                    with contextlib.suppress(ConfigError):
                        feeds.config = await asyncio.to_thread(load, vignoble)
                        await feeds.apply(targets_of(feeds.config))
        finally:
            # The notifiers may be gone from the file by the next start, and nobody would clear this then.
            with contextlib.suppress(Unavailable, TimeoutError):
                await asyncio.wait_for(bus.report(Health(component=COMPONENT)), 1)
