"""The streams that a vignoble needs, each with its bounds."""

from nats.js.api import DiscardPolicy, StreamConfig

from pinard_core.bus import subjects
from pinard_core.bus.subjects import Subjects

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


def _stream(name: str, patterns: list[str], seconds: int) -> StreamConfig:
    # No bound in bytes: a server reserves that much, and a small disk would refuse the stream.
    return StreamConfig(
        name=name, subjects=patterns, max_age=seconds, max_msgs=2_000_000, duplicate_window=_DAY
    )
