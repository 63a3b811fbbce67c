"""Where words go: each component's to a bounded file, and the supervisor's to the terminal as well."""

import contextlib
import logging
import os
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.limits import MB
from pinard_core.model.record import utc_now
from pinard_core.model.text import Redactor, printable, secrets_in
from pinard_core.system import logs

# A component has one file of up to this size, and one older.
LOG_BYTES = 5 * MB
# The supervisor's words and the daemon's together, under the name that the Go tool gives that log.
COMBINED = "aoc-daemon"


class Log:
    def __init__(self, vignoble: Vignoble, name: str, copy: "Log | None" = None) -> None:
        self._name = name
        self._copy = copy
        vignoble.logs.mkdir(mode=0o700, exist_ok=True)
        self._file = RotatingFileHandler(
            vignoble.logs / f"{name}.log", maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", delay=True
        )
        self._redact = Redactor(secrets_in(vignoble.env))
        self.last_line = ""

    def write(self, line: str) -> None:
        line = printable(line)
        if logs.wants_json(os.environ):
            fields = {"component": self._name} | logs.fields_in(line)
            line, said = logs.json_line(fields, self._redact), self._redact(fields["message"])
        else:
            line = said = self._redact(line)
        # The handler survives a full disk, which a plain write would not.
        self._file.emit(logging.makeLogRecord({"msg": line}))
        self.last_line = said.strip().rpartition("\n")[2] or self.last_line
        if self._copy:
            self._copy.write(line)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()


class Notices:
    """What the supervisor itself has to say, in its log and at the terminal."""

    def __init__(self, log: Log, show: Callable[[str], None]) -> None:
        self._log = log
        self._show = show
        self.serving = False

    def say(self, line: str) -> None:
        when = "" if logs.wants_json(os.environ) else f"{utc_now().astimezone():%Y-%m-%d %H:%M:%S} "
        self._log.write(when + line)
        # Whoever started it may have stopped reading.
        with contextlib.suppress(OSError):
            self._show(line if self.serving else _without_ready(line))


def _without_ready(line: str) -> str:
    """The line without "ready". Scripts wait for that word, so a quoted error must not say it early."""
    return line.replace(" already ", " ").replace("ready", "rea-dy")


def component_logs(vignoble: Vignoble) -> dict[str, Path]:
    return {file.stem: file for file in sorted(vignoble.logs.glob("*.log")) if file.stem != COMBINED}
