"""What the suites share."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import pytest

T = TypeVar("T")

# Real services do some of their work after they have answered.
PATIENCE_SECONDS = 30
# Commands, mentions, quotes and markup that a careless plugin would let act.
LOUD = '/close\n@all see "this" & $(that) <b>é</b>'
# Words that a shell, tmux or AppleScript would read as something else.
WORDS = ["a b;", '" & (do shell script "id") & "', "$(id) 'é' *", "", "--help"]


async def until(read: Callable[[], Awaitable[T]], holds: Callable[[T], object] = bool) -> T:
    deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
    while not holds(value := await read()):
        if asyncio.get_running_loop().time() > deadline:
            pytest.fail(f"After {PATIENCE_SECONDS} s it is still: {value!r}")
        await asyncio.sleep(0.02)
    return value
