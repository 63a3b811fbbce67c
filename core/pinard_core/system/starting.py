"""Importing is most of a short verb's time, and of a worker's start. This takes about a tenth off it."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quickly() -> Iterator[None]:
    """Speed up the imports in this block."""
    # Or pydantic reads every installed package's entry points. No agent or test inherits this.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # What imports make lives for ever, so collecting finds nothing, now or later.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
