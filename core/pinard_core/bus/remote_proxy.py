"""What an enrolled machine may ask of JetStream, by way of the daemon.

NATS checks a message's subject, but not its reply subject, and JetStream writes its answer wherever that
points: into the view, or an inbox. So such a machine may publish only under its own gate, and the daemon
passes on what is rebuilt here.
"""

import base64
import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import Field, ValidationError

from pinard_core.bus.connection import BATCH, FORBIDDEN, PULL_SECONDS, RELAYED, TOO_MANY, OverRate
from pinard_core.bus.subjects import EVENTS, NOTIFICATIONS, Subjects
from pinard_core.model.errors import Refused
from pinard_core.model.limits import RateLimit
from pinard_core.model.record import Record

R = TypeVar("R", bound=Record)

# Requests that the daemon answers itself.
JOIN = "join"
STEER = "steer"


class Passage(NamedTuple):
    subject: str
    data: bytes
    # Whether it leaves something on the server, and so counts towards the limit of rate.
    counted: bool = False
    # Set if the answer holds stored messages, which the daemon must see first.
    reads: Literal["", "get", "pull"] = ""


class _Reader(Record):
    filter_subject: str = Field(max_length=400)
    opt_start_seq: int
    description: str = Field("", exclude=True)


class _Creation(Record):
    config: _Reader


class Pull(Record):
    batch: int = Field(ge=1, le=BATCH)
    expires: int = Field(gt=0, le=PULL_SECONDS * 10**9)
    no_wait: bool


def passage(names: Subjects, principal: str, subject: str, data: bytes, unique: str) -> Passage:
    """Rebuild a request: its own command, or a read that any viewer may. `unique` names a new reader."""
    view, notes = (names.own(bucket) for bucket in ("view", "notes"))
    readable = {
        f"KV_{view}": f"$KV.{view}.",
        f"KV_{notes}": f"$KV.{notes}.health.",
        EVENTS: f"pinard.{names.vignoble}.",
        NOTIFICATIONS: f"pinard.{names.vignoble}.",
    }
    match subject.split("."):
        case [*_, verb] if verb.replace("-", "_").isidentifier() and subject == names.command(
            principal, verb
        ):
            return Passage(subject, data, counted=True)
        case ["$JS", "API", "STREAM", "INFO", stream] if stream in readable:
            # A body can ask for a list of subjects.
            return Passage(subject, data if stream == f"KV_{view}" else b"")
        case ["$JS", "API", "STREAM", "MSG", "GET", stream] if stream == f"KV_{view}":
            return Passage(subject, data, reads="get")
        case ["$JS", "API", "CONSUMER", "CREATE", stream] if stream in readable:
            reader = parsed(_Creation, data).config
            if reader.filter_subject.startswith(readable[stream]):
                if reader.description != RELAYED:
                    # It would misread every relayed message, and show an empty installation.
                    raise Refused("This Pinard is older than the server's. Install the version that it runs.")
                name = f"{principal}-{unique}"
                return Passage(f"{subject}.{name}", _creation(stream, name, reader), counted=True)
        case ["$JS", "API", "CONSUMER", "MSG", "NEXT", stream, name] if stream in readable:
            if name.startswith(f"{principal}-"):
                return Passage(subject, parsed(Pull, data).encode(), reads="pull")
    raise Refused("That needs the server's own machine.")


def filtered_get(answer: bytes, shown: Callable[[str, bytes], bytes]) -> bytes:
    """JetStream's answer to a get, with the body that `shown` gives its message."""
    fields = json.loads(answer)
    if message := fields.get("message"):
        body = shown(message["subject"], base64.b64decode(message.get("data", "")))
        message["data"] = base64.b64encode(body).decode()
    return json.dumps(fields).encode()


def parsed(kind: type[R], data: bytes) -> R:
    try:
        return kind.model_validate_json(data)
    except ValidationError:
        raise Refused("The server cannot read that request. Install the version that it runs.") from None


def within(rate: RateLimit, sender: str, now: float) -> bool:
    try:
        rate.count(sender, now)
    except Refused:
        return False
    return True


def refusal(error: Exception) -> bytes:
    """An error in JetStream's own form, which the library raises."""
    code = TOO_MANY if isinstance(error, OverRate) else FORBIDDEN
    return json.dumps({"error": {"code": code, "description": str(error)}}).encode()


def _creation(stream: str, name: str, reader: _Reader) -> bytes:
    config: dict[str, Any] = {
        "name": name,
        "deliver_policy": "by_start_sequence",
        "ack_policy": "none",
        "inactive_threshold": 2 * PULL_SECONDS * 10**9,
        "mem_storage": True,
    }
    return json.dumps({"stream_name": stream, "config": config | reader.model_dump()}).encode()
