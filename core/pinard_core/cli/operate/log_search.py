"""The lines of several logs that are about one session or command."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

_TIME = re.compile(r"(\d{4}).(\d\d).(\d\d).(\d\d):(\d\d):(\d\d)(?:[.,](\d{3}))?")


def mentioning(names: Sequence[str]) -> re.Pattern[str]:
    """Each of them, and whole: `api-1` is not in `api-12`."""
    return re.compile("".join(rf"(?=.*(?<![\w-]){re.escape(name)}(?![\w-]))" for name in names))


def past(files: Sequence[Path], wanted: re.Pattern[str]) -> list[str]:
    """Oldest first, from each log and the one that it replaced."""
    found: list[str] = []
    for file in (each for log in files for each in (log.with_suffix(".log.1"), log) if each.exists()):
        found += filter(wanted.match, file.read_text(errors="replace").splitlines())
    return sorted(found, key=lambda line: time.groups("") if (time := _TIME.search(line)) else ())


def coming(files: Sequence[Path], wanted: re.Pattern[str]) -> Iterator[str]:
    argv = ["tail", "-q", "-n", "0", "-F", *map(str, files)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, errors="replace") as tail:
        assert tail.stdout
        try:
            yield from (line.rstrip("\n") for line in tail.stdout if wanted.match(line))
        finally:
            tail.terminate()
