"""Each vigne's SCM and tracker plugins, made when they are first needed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pinard_core.config.schema import Config
from pinard_core.config.trackers import for_tracker, tracked
from pinard_core.config.vignoble import Vignoble
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import Scm, ScmContext
from pinard_core.plugins.protocols.tracker import Tracker


class Forges:
    def __init__(
        self, vignoble: Vignoble, config: Config, granted_hosts: Callable[[str], Sequence[str]] = lambda _: ()
    ) -> None:
        self._granted_hosts = granted_hosts
        self._vignoble = vignoble
        self._config = config
        self._scms: dict[str, Scm] = {}
        self._trackers: dict[str, Tracker] = {}
        # Each is called with a vigne and the number of a merge request that is worth a look.
        self.listeners: list[Callable[[str, int], None]] = []

    def scm(self, vigne: str) -> Scm:
        if vigne not in self._scms:
            make = registry.load("scm", self._config.vigne(vigne).scm, self._config.plugins)
            self._scms[vigne] = make(self.context(vigne))
        return self._scms[vigne]

    def tracker(self, vigne: str) -> Tracker | None:
        """The vigne's tracker. None where it names none, and its forge keeps no issues."""
        settings, plugins = self._config.vigne(vigne), self._config.plugins
        if vigne not in self._trackers and (settings.tracker or registry.keeps_issues(settings.scm, plugins)):
            context = replace(self.context(vigne), config=for_tracker(self._config, vigne))
            self._trackers[vigne] = registry.load("tracker", tracked(settings).tracker, plugins)(context)
        return self._trackers.get(vigne)

    async def reconfigure(self, config: Config) -> None:
        """Close the plugins whose settings have changed, and no other, whose work would be cut short."""
        before, self._config = self._config, config
        await self._close(
            [name for name in before.vignes if before.forge_settings(name) != config.forge_settings(name)]
        )

    async def close(self) -> None:
        await self._close([*self._scms, *self._trackers])

    async def _close(self, vignes: list[str]) -> None:
        plugins = [made.pop(name, None) for name in vignes for made in (self._scms, self._trackers)]
        for plugin in filter(None, plugins):
            await plugin.close()

    def context(self, vigne: str) -> ScmContext:
        return ScmContext(
            config=self._config,
            vigne=vigne,
            env=self._vignoble.env,
            folder=self._vignoble.state / "forges" / vigne,
            workspaces=self._vignoble.workspaces(self._config.vigne(vigne).path),
            changed=partial(self.changed, vigne),
            root=self._vignoble.root,
            granted_hosts=partial(self._granted_hosts, vigne),
        )

    def changed(self, vigne: str, number: int) -> None:
        """Have whoever watches that merge request read it again."""
        for listener in self.listeners:
            listener(vigne, number)
