"""Each vigne's SCM plugin, made when it is first needed."""

from collections.abc import Callable
from functools import partial

from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.plugins import registry
from pinard_core.plugins.scm import Scm, ScmContext


class Forges:
    def __init__(self, vignoble: Vignoble, config: Config) -> None:
        self._vignoble = vignoble
        self._config = config
        self._scms: dict[str, Scm] = {}
        # Each is called with a vigne and the number of a merge request that is worth a look.
        self.listeners: list[Callable[[str, int], None]] = []

    def scm(self, name: str) -> Scm:
        if name not in self._scms:
            vigne = self._config.vignes[name]
            context = ScmContext(
                config=self._config,
                vigne=name,
                env=self._vignoble.env,
                folder=self._vignoble.state / "forges" / name,
                workspaces=self._vignoble.workspaces(vigne.path),
                changed=partial(self._changed, name),
            )
            self._scms[name] = registry.load("scm", vigne.scm)(context)
        return self._scms[name]

    def _changed(self, vigne: str, number: int) -> None:
        for listener in self.listeners:
            listener(vigne, number)

    async def close(self) -> None:
        for scm in self._scms.values():
            await scm.close()
