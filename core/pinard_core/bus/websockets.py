"""nats-py imports aiohttp for websockets, used or not: a quarter of a second and 12 MB in every process.

The library also works where aiohttp is not installed, so it is shown that, and given aiohttp when needed.
"""

import importlib
import sys
from typing import Any, cast


def import_nats_lightly() -> None:
    if "aiohttp" in sys.modules:
        return
    # None is Python's own way to make an import fail.
    sys.modules["aiohttp"] = cast(Any, None)
    try:
        importlib.import_module("nats")
    finally:
        del sys.modules["aiohttp"]


def enable_websockets() -> None:
    transport = importlib.import_module("nats.aio.transport")
    for name in ("aiohttp", "multidict"):
        setattr(transport, name, importlib.import_module(name))
