"""What sets one platform's set-up apart from another's."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from pinard_core.model.health import Finding


@dataclass(frozen=True, kw_only=True)
class Guide:
    platform: str
    # How to make the app, and where its tokens are.
    opening: Callable[[], str]
    # Each variable and its prompt, in the order that they are asked for.
    tokens: Mapping[str, str]
    examine: Callable[[Mapping[str, str]], Coroutine[Any, Any, list[Finding]]]
    # How to bring the bot into a channel, given variables that have passed.
    invitation: Callable[[Mapping[str, str]], Coroutine[Any, Any, str]]
