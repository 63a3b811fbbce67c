"""The streams that a vignoble needs, each with its bounds."""

import logging
import secrets
from functools import partial

import nats.js.errors
from nats.js.api import DiscardPolicy, StreamConfig

from pinard_core.bus import subjects
from pinard_core.bus.connection import Connection
from pinard_core.bus.subjects import Subjects
from pinard_core.model.errors import Unavailable

log = logging.getLogger(__name__)

_REPLICAS = 3
_NO_PEERS, _NAME_IN_USE = 10005, 10058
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
    """A stream that exists is used as it is."""
    existing = {
        info.config.name: info.config for info in await connection.call(connection.jetstream.streams_info)
    }
    for stream in wanted:
        if stream.name not in existing:
            # `Connection.identity` reads the description.
            marked = stream.evolve(description=f"Pinard {secrets.token_hex(8)}")
            await _create(connection, marked, _REPLICAS if connection.clustered else 1)
        elif connection.clustered and (existing[stream.name].num_replicas or 1) < _REPLICAS:
            log.warning(
                "The stream %s has fewer than three replicas, so losing a node can stop it.", stream.name
            )


async def _create(connection: Connection, stream: StreamConfig, replicas: int) -> None:
    try:
        await connection.call(partial(connection.jetstream.add_stream, stream.evolve(num_replicas=replicas)))
    except nats.js.errors.BadRequestError as error:
        if error.err_code == _NO_PEERS:
            raise Unavailable(
                f"The cluster needs three nodes up to make {stream.name}: {error.description}."
            ) from error
        if error.err_code != _NAME_IN_USE:
            raise


def _stream(name: str, patterns: list[str], seconds: int) -> StreamConfig:
    # No bound in bytes: a server reserves that much, and a small disk would refuse the stream.
    return StreamConfig(
        name=name, subjects=patterns, max_age=seconds, max_msgs=2_000_000, duplicate_window=_DAY
    )
