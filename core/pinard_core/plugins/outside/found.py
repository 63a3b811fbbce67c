"""Where outside plugins are, and running their blocking code under a deadline."""

import contextlib
import importlib.util
import logging
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.plugins import Plugins, PluginSettings, Slot
from pinard_core.config.section import Section
from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.names import digest
from pinard_core.model.text import clip
from pinard_core.plugins.outside.manifest import API, Plugin
from pinard_core.system.threads import started

log = logging.getLogger(__name__)

T = TypeVar("T")

# For an import, a check, or a method that is not async.
BLOCKING_SECONDS = 5

# Calls that have not returned, each with its deadline. A thread cannot be stopped, so none is begun twice.
_under_way: dict[object, tuple[Future[Any], float]] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class OutsidePlugin:
    slot: Slot
    name: str
    settings: PluginSettings
    # Empty for a plugin at a path.
    points: tuple[EntryPoint, ...] = ()

    @property
    def source(self) -> str:
        packages = (f"{point.dist.name} {point.dist.version}" for point in self.points if point.dist)
        return " and ".join(packages) or str(self.settings.path)

    def manifest(self) -> Plugin[Any]:
        if len({point.value for point in self.points}) > 1:
            raise ConfigError(f"Both {self.source} have a {self.slot} named '{self.name}'. Uninstall one.")
        plugin = self.blocking("its import", self._import)
        if not isinstance(plugin, Plugin):
            raise ConfigError(f"{self} has no manifest: {self.source} must give it as `PLUGIN = Plugin(…)`.")
        if plugin.api != API:
            raise ConfigError(
                f"{self} is for API {plugin.api}, and this Pinard has {API}. Upgrade the older."
            )
        if not getattr(plugin, self.slot):
            raise ConfigError(f"{self} fills no `{self.slot}` slot: its manifest has none.")
        if not (isinstance(plugin.options, type) and issubclass(plugin.options, Section)):
            raise ConfigError(f"{self} must derive its `options` from `Options`.")
        return plugin

    def options(self, given: Mapping[str, Any] | None = None) -> Section:
        """Read its options from `plugins.NAME`, unless others are given."""
        model = self.manifest().options
        with self.blamed("its options"):
            try:
                return model.model_validate(self.settings.model_extra if given is None else given)
            except ValidationError as error:
                keys = ", ".join(".".join(map(str, one["loc"])) for one in error.errors())
                raise ConfigError(
                    f"{self} needs these options set or mended in vignes.yaml: {keys}."
                ) from None

    def check(self, options: Section, env: Mapping[str, str]) -> None:
        check = self.manifest().check
        self.blocking("its check", lambda: check(options, env), key=repr(options))

    def profile(self, env: Mapping[str, str]) -> AgentProfile:
        make: Any = self.manifest().agent
        self.check(options := self.options(), env)
        return self.blocking("its profile", lambda: AgentProfile.model_validate(make(options))).but(
            name=self.name
        )

    def blocking(self, doing: str, call: Callable[[], T], key: object = None) -> T:
        """Run the call on a thread. Callers that come meanwhile share its result, and its deadline."""

        def work() -> T:
            try:
                with self.blamed(doing):
                    return call()
            finally:
                with _lock:
                    del _under_way[same]

        same = (self.name, self.source, doing, key)
        seconds = min(BLOCKING_SECONDS, self.settings.timeout_seconds or BLOCKING_SECONDS)
        with _lock:
            if same not in _under_way:
                _under_way[same] = started(work), time.monotonic() + seconds
            future: Future[T] = _under_way[same][0]
            left = _under_way[same][1] - time.monotonic()
        if not wait([future], max(left, 0)).done:
            raise self.hung(doing, seconds)
        return future.result()

    def hung(self, doing: str, seconds: float) -> Unavailable:
        return Unavailable(f"{self} did not finish {doing} within {seconds:g} s.")

    @contextlib.contextmanager
    def blamed(self, doing: str) -> Iterator[None]:
        """Turns a bug, or a call of `sys.exit`, into an error that people can be told."""
        try:
            yield
        except PinardError:
            raise
        except (Exception, SystemExit) as error:
            log.debug("%s failed in %s.", self, doing, exc_info=True)
            place = traceback.extract_tb(error.__traceback__)[-1]
            said = clip(" ".join(f"{type(error).__name__}: {error}".split()), 300)
            raise PinardError(
                f"{self} failed in {doing}: {said} ({Path(place.filename).name}:{place.lineno})"
            ) from error

    def __str__(self) -> str:
        return f"The plugin '{self.name}'"

    def _import(self) -> object:
        return _from_path(self.settings.path) if self.settings.path else self.points[0].load()


def find(slot: Slot, plugins: Plugins) -> dict[str, OutsidePlugin]:
    points = entry_points(group=f"pinard.plugins.{slot}")
    installed = {
        name: OutsidePlugin(slot, name, settings, tuple(points.select(name=name)))
        for name in sorted(points.names)
        if not (settings := plugins.get(name, PluginSettings())).path
    }
    return installed | {
        name: OutsidePlugin(slot, name, it) for name, it in plugins.items() if it.path and slot in it.slot
    }


def _from_path(path: Path) -> object:
    # Under a name of its own, so that a file called `json.py` hides nothing.
    name, file = f"pinard_plugin_{digest(str(path))}", path / "__init__.py" if path.is_dir() else path
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        if not (spec and spec.loader and file.is_file()):
            raise ConfigError(f"There is no Python file {file}. Mend the plugin's `path`.")
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return getattr(sys.modules[name], "PLUGIN", None)
