"""The streams that a vignoble needs, each with its bounds."""

import json
import logging
import secrets
from functools import partial
from typing import Any

import nats.js.errors
from nats.js.api import DiscardPolicy, StreamConfig

from pinard_core.bus import subjects
from pinard_core.bus.connection import Connection
from pinard_core.bus.subjects import Subjects
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.limits import MB

log = logging.getLogger(__name__)

_REPLICAS = 3
_NO_PEERS, _NAME_IN_USE = 10005, 10058
# What the streams share, in an account that requires a size for each and has no limit of its own.
_MOST_BYTES = 10_000 * MB
# By the last word of a name. Every other stream has one share.
_SHARES = {"events": 9, "files": 4}
_DAY = 24 * 3600
COMMAND_SECONDS = 7 * _DAY
LISTED_ALERTS = 500
_AGENTS = "pinard.*.parcelles.*.agents.*"


def streams(names: Subjects) -> list[StreamConfig]:
    notifications = ["pinard.*.notifications", "pinard.*.parcelles.*.notifications"]
    return [
        _stream(subjects.EVENTS, [f"{_AGENTS}.events.>"], 90 * _DAY),
        _stream(subjects.INBOXES, [f"{_AGENTS}.inbox"], 365 * _DAY),
        _stream(subjects.ISSUES, ["pinard.*.issues.>"], 90 * _DAY),
        _stream(subjects.NOTIFICATIONS, notifications, 90 * _DAY),
        _stream(subjects.SCHEDULES, ["pinard.*.schedules.>"], 90 * _DAY),
        _stream(names.own("commands"), [names.command("*", "*")], COMMAND_SECONDS),
        _stream(names.own("control"), [names.agent(None, "control")], 30 * _DAY),
        _stream(names.own("alerts"), [names.alerts], 90 * _DAY).evolve(max_msgs=LISTED_ALERTS),
        # Chunks of half a megabyte: 10 GB at most, after which uploads are refused.
        _stream(names.own("files"), [names.chunk("*", "*")], 30 * _DAY).evolve(
            max_msgs=20_000, discard=DiscardPolicy.NEW, allow_direct=True
        ),
    ]


async def create_missing(connection: Connection, wanted: list[StreamConfig]) -> None:
    """Make the streams that the server lacks. One that exists is used as it is."""
    existing = {
        info.config.name: info.config for info in await connection.call(connection.jetstream.streams_info)
    }
    replicas = _REPLICAS if connection.clustered else 1
    if {stream.name for stream in wanted} - existing.keys():
        answer = await connection.call(partial(connection.request, "$JS.API.INFO", b"", 5))
        wanted = _sized(wanted, json.loads(answer.data), replicas)
    for stream in wanted:
        if stream.name not in existing:
            # `Connection.identity` reads the description.
            marked = stream.evolve(description=f"Pinard {secrets.token_hex(8)}")
            await _create(connection, marked, replicas)
        elif connection.clustered and (existing[stream.name].num_replicas or 1) < _REPLICAS:
            log.warning(
                "The stream %s has fewer than three replicas, so losing a node can stop it.", stream.name
            )


def _sized(wanted: list[StreamConfig], account: dict[str, Any], replicas: int) -> list[StreamConfig]:
    """Give each stream a `max_bytes`, if the account requires it. Half of its room is left for others."""
    tier = account.get("tiers", {}).get(f"R{replicas}", account)
    limits = tier.get("limits", {})
    if not limits.get("max_bytes_required"):
        return wanted
    room = _MOST_BYTES
    if limits["max_storage"] > 0:
        room = min(room, (limits["max_storage"] - tier.get("reserved_storage", 0)) // 2 // replicas)
    largest = limits["storage_max_stream_bytes"] if limits["storage_max_stream_bytes"] > 0 else room
    shares = [_SHARES.get(str(stream.name).rpartition("-")[2], 1) for stream in wanted]
    return [
        stream.evolve(
            max_bytes=max(1, min(largest, room * share // sum(shares))),
            # The list of alerts is meant to roll.
            discard=stream.discard if stream.max_msgs == LISTED_ALERTS else DiscardPolicy.NEW,
        )
        for stream, share in zip(wanted, shares, strict=True)
    ]


async def _create(connection: Connection, stream: StreamConfig, replicas: int) -> None:
    try:
        await connection.call(partial(connection.jetstream.add_stream, stream.evolve(num_replicas=replicas)))
    except nats.js.errors.BadRequestError as error:
        if error.err_code == _NO_PEERS:
            raise Unavailable(
                f"The cluster needs three nodes up to make {stream.name}: {error.description}."
            ) from error
        if error.err_code != _NAME_IN_USE:
            raise ConfigError(
                f"The bus refused to make the stream {stream.name}: {error.description}. "
                "Raise that limit of the NATS account, and start Pinard again."
            ) from error


def _stream(name: str, patterns: list[str], seconds: int) -> StreamConfig:
    # No bound in bytes: a server reserves that much, and a small disk would refuse the stream.
    return StreamConfig(
        name=name, subjects=patterns, max_age=seconds, max_msgs=2_000_000, duplicate_window=_DAY
    )
