"""The ends of failed jobs' logs, readable and within one budget."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from pinard_core.model.text import clip, plural, printable, tail
from pinard_core.plugins.forges.common.failures import unless_rejected

LOG_CHARACTERS = 19_000
# Far more than is shown, since escape codes and progress bars can be most of a log.
KEPT_BYTES = 256 * 1024
STREAM_SECONDS = 120
TOO_SLOW = b"\n(The rest of this log took too long to download.)"
_MOST_LOGS = 5


@dataclass(frozen=True)
class FailedJob:
    name: str
    # Its log, cleaned, or what gives that. It is called only for the jobs that are shown.
    log: str | Callable[[], Awaitable[str]]
    reason: str = ""


def clean(log: str) -> str:
    # A progress bar redraws its line, and only its last state was ever to be seen.
    lines = (next(filter(None, map(printable, reversed(line.split("\r")))), "") for line in log.split("\n"))
    return "\n".join(lines).strip()


async def report(failed: Sequence[FailedJob]) -> str:
    shown, others = failed[:_MOST_LOGS], failed[_MOST_LOGS:]
    parts = [await _part(job, LOG_CHARACTERS // len(shown)) for job in shown]
    if others:
        names = ", ".join(job.name for job in others)
        parts.append(clip(f"{plural(len(others), 'more job')} failed: {names}", 900))
    return "\n\n".join(parts)


async def _part(job: FailedJob, length: int) -> str:
    heading = clip(f"Job {job.name} failed" + (f" ({job.reason})" if job.reason else ""), 200)
    log = ""
    with unless_rejected(403, 404, 410):
        log = job.log if isinstance(job.log, str) else await job.log()
    return f"{heading}:\n{tail(log, length - len(heading) - 2) or '(It has no log that Pinard can read.)'}"
