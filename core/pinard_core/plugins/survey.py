"""Every plugin, and whether it can run on this machine. It imports them all, and calls no service."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import get_args

from pinard_core.config.plugins import Slot
from pinard_core.config.schema import Config
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Record
from pinard_core.model.text import Redactor, secrets_in
from pinard_core.plugins import registry
from pinard_core.plugins.installed_agents import installed
from pinard_core.plugins.outside.found import OutsidePlugin
from pinard_core.system.threads import started


class Entry(Record):
    slot: Slot
    name: str
    available: bool = True
    # "built-in", "vignes.yaml", a package and its version, or a path.
    source: str
    description: str = ""
    # Why it is not available.
    reason: str = ""
    warning: str = ""


class Survey:
    def __init__(self, config: Config, env: Mapping[str, str], root: Path) -> None:
        self._config, self._env, self._root = config, env, root

    def entries(self) -> list[Entry]:
        entries: list[Entry] = []
        waiting: list[OutsidePlugin] = []
        for slot in get_args(Slot):
            outside = registry.outside(slot, self._config.plugins)
            for name in registry.names(slot):
                entry = Entry(slot=slot, name=name, source="built-in")
                if rival := outside.pop(name, None):
                    entry = entry.but(warning=f"{rival.source} has one of this name too, which is ignored.")
                entries.append(self._tried(entry, self._built_in))
            for name in self._config.agents if slot == "agent" else ():
                if name not in (*outside, *registry.names(slot)):
                    entries.append(
                        self._tried(Entry(slot=slot, name=name, source="vignes.yaml"), self._agent)
                    )
            waiting += outside.values()
        # All at once, so that several that hang cost one wait.
        entries += [one.result() for one in [started(partial(self._outside, found)) for found in waiting]]
        return sorted(entries, key=lambda entry: get_args(Slot).index(entry.slot))

    def _tried(self, entry: Entry, attempt: Callable[[Entry], Entry]) -> Entry:
        try:
            return attempt(entry)
        except (PinardError, ImportError) as error:
            return entry.but(available=False, reason=Redactor(secrets_in(self._env))(str(error)))

    def _agent(self, entry: Entry) -> Entry:
        installed(entry.name, self._config.agents, self._env, self._root, self._config.plugins)
        return entry

    def _built_in(self, entry: Entry) -> Entry:
        if entry.slot == "agent":
            return self._agent(entry)
        if check := getattr(registry.built_in(entry.slot, entry.name), "check", None):
            check(self._env)
        return entry

    def _outside(self, found: OutsidePlugin) -> Entry:
        def attempt(entry: Entry) -> Entry:
            entry = entry.but(description=str(found.manifest().description))
            if found.slot == "agent":
                return self._agent(entry)
            # A notifier's options stand under each of its targets.
            if found.slot != "notifier":
                found.check(found.options(), self._env)
                return entry
            targets = [it for name, it in self._config.notifiers.items() if (it.plugin or name) == found.name]
            for given in [target.model_extra for target in targets] or [{}]:
                found.check(found.options(given), self._env)
            return entry

        return self._tried(Entry(slot=found.slot, name=found.name, source=found.source), attempt)
