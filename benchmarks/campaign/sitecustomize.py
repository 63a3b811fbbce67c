"""Copied onto a round's PYTHONPATH, so that Pinard's processes run it first. Pinard itself has no such hooks.

Beside the copy, `hooks.json` names the functions to wrap. A file in `armed/` asks for one crash at a point,
and holds the number of calls to let pass. The process that moves it to `fired/` kills itself.
"""

import functools
import importlib.abc
import importlib.machinery
import inspect
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

Function = Callable[..., Any]
HERE = Path(__file__).parent
PROCESSES = {
    "pinard_core.app.daemon": "daemon",
    # On another machine, the host does the daemon's work on worktrees and processes.
    "host": "daemon",
    "pinard_core.worker": "worker",
    "pinard_bot": "bot",
    "pinard_notifiers.desktop": "desktop",
}


def nothing(original: Function) -> Function:
    async def later(*_: object) -> tuple[()]:
        return ()

    return later if inspect.iscoroutinefunction(original) else lambda *_: False


def as_if_open(decide: Function) -> Function:
    return lambda ask, *rest: decide(ask.but(outcome=""), *rest)


def only_once(draw: Function) -> Function:
    return lambda self, id, posted: None if posted else draw(self, id, posted)


def no_sha(send: Function) -> Function:
    return lambda *words, sha=None, **fields: send(*words, **fields)


def crashing(point: str, when: str, original: Function) -> Function:
    trap, passed = HERE / "armed" / point, 0

    def spring(now: str) -> None:
        nonlocal passed
        try:
            if now != when or (passed := passed + trap.exists()) <= int(trap.read_text()):
                return
            trap.rename(HERE / "fired" / point)
        except FileNotFoundError:
            passed = 0
            return
        os.kill(os.getpid(), signal.SIGKILL)

    def plain(*words: object, **fields: object) -> object:
        spring("before")
        result = original(*words, **fields)
        spring("after")
        return result

    async def awaited(*words: object, **fields: object) -> object:
        spring("before")
        result = await original(*words, **fields)
        spring("after")
        return result

    return functools.wraps(original)(awaited if inspect.iscoroutinefunction(original) else plain)


def wrap(module: ModuleType, hook: dict[str, str]) -> None:
    *path, name = hook["function"].partition(":")[2].split(".")
    owner = functools.reduce(getattr, path, module)
    original = getattr(owner, name)
    if "replacement" in hook:
        setattr(owner, name, globals()[hook["replacement"]](original))
    else:
        setattr(owner, name, crashing(hook["point"], hook["when"], original))


class Finder(importlib.abc.MetaPathFinder):
    def __init__(self, hooks: list[dict[str, str]]) -> None:
        self._hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        hooks = [hook for hook in self._hooks if hook["function"].startswith(f"{name}:")]
        if not hooks or not (spec := importlib.machinery.PathFinder.find_spec(name, path)):
            return None

        class Loader(importlib.machinery.SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                super().exec_module(module)
                for hook in hooks:
                    wrap(module, hook)

        spec.loader = Loader(name, str(spec.origin))
        return spec


if __name__ == "sitecustomize" and (process := next(filter(None, map(PROCESSES.get, sys.orig_argv)), None)):
    wanted = json.loads((HERE / "hooks.json").read_text())
    sys.meta_path.insert(0, Finder([hook for hook in wanted if hook.get("process", process) == process]))
