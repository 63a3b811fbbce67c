"""All that sets one chat platform apart, declared in its folder's `__init__.py`."""

import pkgutil
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pinard_core.model.chats import Chat

if TYPE_CHECKING:
    from pinard_bot.model.platform import Platform
    from pinard_core.model.health import Finding

Env = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Descriptor(Chat):
    # Make its translator, with no I/O. A missing or wrong-looking token is a `ConfigError`.
    connect: Callable[[Env], "Platform"]
    # For `pinard doctor` and set-up: check the tokens and, unless they are None, these channels.
    checkup: Callable[[Env, Sequence[str] | None], Coroutine[Any, Any, list["Finding"]]]
    # For `pinard setup NAME`: its help, how to make the app, and how to bring the bot into a channel.
    setup_help: str
    instructions: Callable[[], str]
    invitation: Callable[[Env], Coroutine[Any, Any, str]]


def lazy(function: str) -> Callable[..., Any]:
    """Stand for `MODULE:NAME`, and import it only when it is called."""
    return lambda *arguments: pkgutil.resolve_name(function)(*arguments)
