"""What the engine is told about a chat platform. It names none itself: the bot's descriptors do."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

# `pinard help` comes through here, and must not wait for pydantic.
if TYPE_CHECKING:
    from pinard_core.model.sessions import Origin


class Ids(NamedTuple):
    """The shapes of a platform's ids, as regular expressions."""

    # What vignes.yaml takes for either kind, and the end of the sentence "'x' is not …".
    any: str
    advice: str
    # Strict enough to tell an id from an ordinary word in a command.
    user: str
    channel: str
    example_user: str
    example_channel: str


@dataclass(frozen=True, kw_only=True)
class Chat:
    # Its key under `people` and `chat` in vignes.yaml, and the `surface` of its places and speakers.
    name: str
    title: str
    # Each token's variable, and what to call it when asking for it. No agent is given these.
    tokens: Mapping[str, str]
    # Patterns for more variables that no agent is given.
    other_secrets: tuple[str, ...] = ()
    ids: Ids
    # Whether a place is a direct message, from its ids alone. A connected `Platform` tells more: `privacy`.
    is_direct: Callable[["Origin"], bool]


@cache
def chats() -> Mapping[str, Chat]:
    """Every chat platform, by name. This imports no platform's library."""
    found: Mapping[str, Chat] = pkgutil.resolve_name("pinard_bot.platforms:PLATFORMS")
    return found


def usual_chat() -> Chat:
    """The platform that examples show."""
    return next(iter(chats().values()))


def is_direct(place: "Origin") -> bool:
    """Whether the place is a direct message on a chat platform."""
    return place.surface in chats() and chats()[place.surface].is_direct(place)
