"""`python -m benchmarks.day`: the clicks and notifications that each merged change costs a person."""

import asyncio
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.day import workload
from benchmarks.day.measure import Outcome, Post
from benchmarks.day.stage import live
from benchmarks.figures import arguments, print_table

MOST_CLICKS, MOST_NOTIFICATIONS = 1.2, 2


def tally(lines: Iterable[str]) -> str:
    """Lines that differ only in names and numbers count as one kind."""
    kinds = Counter(re.sub(r"\S*\d\S*", "…", line)[:80] for line in lines)
    return "\n".join(f"{count:5} {kind}" for kind, count in kinds.most_common())


def _kind(post: Post) -> str:
    headline = re.sub(r"^<?@\w+>?\s*", "", post.text).partition("\n")[0]
    return f"{'Mention' if post.mentions else 'Reply'}: {headline}"


def report(day: Outcome, *, brief: bool = False) -> int:
    """Print each kind's count and a Markdown table, and return the exit status."""
    kinds = {"Clicks": day.clicks, "In Slack": map(_kind, day.pings), "Popups": day.popups}
    for name, lines in kinds.items():
        print(f"{name}:\n{tally(lines)}\n")
    rows = [
        ("Clicks", len(day.clicks), MOST_CLICKS),
        ("Clicks, with the tasks' own `spawn` commands", len(day.clicks) + day.tasks, None),
        ("Notifications in Slack", len(day.pings), MOST_NOTIFICATIONS),
        ("Of which mentions", sum(post.mentions for post in day.pings), None),
        ("Desktop popups", len(day.popups), None),
        ("Notifications in Slack and popups together", len(day.pings) + len(day.popups), MOST_NOTIFICATIONS),
    ]
    missed = [name for name, count, most in rows if most and count > most * day.merged and not brief]
    cells = []
    for name, count, most in rows:
        target = f"{most}{', MISSED' * (name in missed)}" if most and not brief else ""
        cells.append((name, str(count), f"{count / day.merged:.2f}" if day.merged else "", target))
    print_table(("Figure", "In the day", f"For each of {day.merged} merged changes", "Target"), cells)
    for fault in day.faults:
        print(f"FAILED: {fault}")
    return int(bool(missed or day.faults))


async def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=workload.SEED)
    parser.add_argument("--one-by-one", action="store_true", help="approve each card, and never a listing")
    parser.add_argument("--transcript", type=Path, help="a file for what Slack showed in the evening")
    options = parser.parse_args()
    sessions = workload.FEWEST_SESSIONS if options.brief else workload.SESSIONS
    began, load = time.monotonic(), os.getloadavg()[0]
    day = await live(options.seed, sessions, in_batches=not options.one_by_one)
    if options.transcript:
        options.transcript.write_text(day.transcript)
    status, took = report(day, brief=options.brief), time.monotonic() - began
    print(f"{took:.0f} s. Load average over a minute: {load:.1f} before, {os.getloadavg()[0]:.1f} after.")
    return status


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
