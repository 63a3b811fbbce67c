"""Each instance of an outside plugin has its own thread and loop, so one that blocks stops no other."""

import asyncio
import dataclasses
import functools
import inspect
import logging
import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from pinard_core.config.section import Section
from pinard_core.model.errors import PinardError
from pinard_core.plugins.outside.found import OutsidePlugin
from pinard_core.plugins.protocols import scm
from pinard_core.plugins.protocols.notifier import Notifier
from pinard_core.plugins.protocols.runtime import ConductorLayout, Runtime
from pinard_core.plugins.protocols.terminal import Terminal
from pinard_core.plugins.protocols.tracker import Tracker
from pinard_core.plugins.protocols.workspace import Workspace

log = logging.getLogger(__name__)

# Each slot's protocol, and the seconds that one call may take. A workspace runs `post_create`.
_SLOTS: dict[str, tuple[Any, float]] = {
    "runtime": (Runtime, 60),
    "workspace": (Workspace, 1800),
    "scm": (scm.Scm, 120),
    "tracker": (Tracker, 120),
    "notifier": (Notifier, 20),
    "terminal": (Terminal, 120),
}
_CLOSE_SECONDS = 5
# The methods that a plugin may lack, each with the protocol that has it.
_OPTIONAL = {
    "describe": scm.Scm,
    "author": scm.Crediting,
    "reword": scm.Rewording,
    "dequeue": scm.Queueing,
    "expires": scm.Renewing,
    "renew": scm.Renewing,
    "branch_pipeline": scm.BranchChecks,
    "overview": scm.Overviews,
    "recent_comments": scm.ListsComments,
    "editors": scm.ListsComments,
    "rerun": scm.Rerunning,
    "unblock": scm.Unblocking,
    "update_branch": scm.Updating,
    "seat": ConductorLayout,
}
# An optional method shows once the plugin is built. These may be its first call, so they always show.
_NEEDED_EARLY = ("author", "reword", "dequeue", "expires", "renew", "recent_comments", "editors")


@dataclasses.dataclass(frozen=True)
class Maker:
    """Stands where a built-in plugin's class does."""

    found: OutsidePlugin

    @property
    def options(self) -> type[Section]:
        return self.found.manifest().options

    def __call__(self, context: Any) -> "Guarded":
        if isinstance(context, scm.ScmContext):
            loop, changed = asyncio.get_running_loop(), context.changed

            def tell(number: int) -> None:
                loop.call_soon_threadsafe(changed, number)

            context = dataclasses.replace(context, changed=tell)
        return Guarded(self.found, context)


class Guarded:
    """Has its slot's methods. Each gives what the protocol says, in time, or raises PinardError."""

    def __init__(self, found: OutsidePlugin, context: Any) -> None:
        self._found, self._context = found, context
        self._protocol, seconds = _SLOTS[found.slot]
        self._seconds = found.settings.timeout_seconds or seconds
        self._plugin: Any = None
        self._building = asyncio.Lock()
        self._loop = loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=[loop], daemon=True, name=f"plugin {found.name}").start()
        weakref.finalize(self, loop.call_soon_threadsafe, loop.stop).atexit = False
        self._offer(_NEEDED_EARLY if found.slot == "scm" else ())

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return self._guarded(self._protocol, method)

    # These two are called for every vigne in turn, so a failure is only logged.
    async def close(self) -> None:
        if self._plugin:
            try:
                await asyncio.wait_for(self._call("close"), _CLOSE_SECONDS)
            except (PinardError, TimeoutError) as error:
                log.warning("%s", str(error) or self._found.hung("`close`", _CLOSE_SECONDS))

    def number_in(self, url: str) -> Any:
        try:
            return self._call_blocking("number_in", url)
        except PinardError as error:
            log.warning("%s", str(error))
            return None

    def _offer(self, methods: Iterable[str]) -> None:
        """As attributes, since from Python 3.12 a check for a protocol does not ask `__getattr__`."""
        for method in methods:
            setattr(self, method, self._guarded(_OPTIONAL[method], method))

    def _guarded(self, protocol: Any, method: str) -> Callable[..., Any]:
        awaited = inspect.iscoroutinefunction(getattr(protocol, method))
        return functools.partial(self._call if awaited else self._call_blocking, method)

    async def _call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        async def there() -> Any:
            with self._found.blamed(f"`{method}`"):
                plugin = await self._built()
                if method in _OPTIONAL and not hasattr(plugin, method):
                    return None
                return self._checked(method, await getattr(plugin, method)(*args, **kwargs))

        try:
            async with asyncio.timeout(self._seconds):
                return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(there(), self._loop))
        except TimeoutError:
            raise self._found.hung(f"`{method}`", self._seconds) from None
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise PinardError(f"{self._found} failed in `{method}`: it cancelled itself.") from None

    def _call_blocking(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        def call() -> Any:
            plugin = self._plugin or asyncio.run_coroutine_threadsafe(self._built(), self._loop).result()
            if method in _OPTIONAL and not hasattr(plugin, method):
                return None
            return self._checked(method, getattr(plugin, method)(*args, **kwargs))

        return self._found.blocking(f"`{method}`", call, key=(id(self), method))

    async def _built(self) -> Any:
        """Build the plugin, once. After a failure, the next call tries again."""
        found, context = self._found, self._context
        async with self._building:
            if not self._plugin:
                # A notifier's options stand under its target, and it is built from the variables alone.
                target = found.slot == "notifier"
                options = found.options(context.options.model_extra if target else None)
                found.check(options, context.env)
                with found.blamed("starting"):
                    self._plugin = getattr(found.manifest(), found.slot)(
                        context.env if target else context, options
                    )
                self._offer(method for method in _OPTIONAL if hasattr(self._plugin, method))
        return self._plugin

    def _checked(self, method: str, result: object) -> Any:
        if (kind := _returns(_OPTIONAL.get(method, self._protocol), method)) is None:
            return None
        try:
            return kind.validate_python(result)
        except ValidationError:
            wrong = type(result).__name__
            raise PinardError(
                f"{self._found} failed in `{method}`: its {wrong} is not what that returns."
            ) from None


@functools.cache
def _returns(protocol: Any, method: str) -> TypeAdapter[Any] | None:
    kind = get_type_hints(getattr(protocol, method))["return"]
    return None if kind is type(None) else TypeAdapter(kind)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    # The runner cancels whatever the plugin left running.
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()
