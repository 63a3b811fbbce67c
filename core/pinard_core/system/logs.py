"""How a log's lines are written: as text or JSON, with what they are about, and with no secret."""

import contextlib
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from datetime import datetime

# `json` or `text`. The supervisor sets it for its components, from `monitoring.logs`.
FORMAT = "PINARD_LOG_FORMAT"

_about: ContextVar[Mapping[str, str]] = ContextVar("about")


@contextlib.contextmanager
def about(**names: str) -> Iterator[None]:
    """Lines from this block, and from tasks that it starts, carry these: `session` and `command`."""
    token = _about.set({key: name for key, name in {**_about.get({}), **names}.items() if name})
    try:
        yield
    finally:
        _about.reset(token)


def wants_json(env: Mapping[str, str]) -> bool:
    return env.get(FORMAT, "").strip().lower() == "json"


def set_up(handler: logging.Handler, redact: Callable[[str], str], *, as_json: bool) -> None:
    handler.setFormatter(_Formatter(redact, as_json))
    # On a full disk, each line would print a traceback.
    logging.raiseExceptions = False
    logging.basicConfig(level=logging.INFO, handlers=[handler])


def json_line(fields: Mapping[str, str], redact: Callable[[str], str]) -> str:
    # Before escaping, which would hide a secret from the redactor.
    clean = {key: redact(value) for key, value in fields.items()}
    return json.dumps({"time": datetime.now().astimezone().isoformat(timespec="milliseconds")} | clean)


def fields_in(line: str) -> dict[str, str]:
    """The fields of one of our JSON lines. Any other program's line is all message."""
    with contextlib.suppress(ValueError):
        if line.startswith('{"time": ') and "message" in (fields := json.loads(line)):
            return {key: str(value) for key, value in fields.items()}
    return {"message": line}


class _Formatter(logging.Formatter):
    def __init__(self, redact: Callable[[str], str], as_json: bool) -> None:
        super().__init__()
        self._redact = redact
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message, names = super().format(record), _about.get({})
        if self._as_json:
            fields = {"level": record.levelname, "logger": record.name, **names, "message": message}
            return json_line(fields, self._redact)
        tags = "".join(f" {key}={' '.join(name.split())}" for key, name in names.items())
        start = self._redact(f"{self.formatTime(record)} {record.levelname} {record.name}{tags}: ")
        # On every line, so that a filter keeps a whole traceback, and nobody's text can pose as an entry.
        return "\n".join(start + line for line in self._redact(message).splitlines() or [""])
