"""`python -m benchmarks.day`: what a day asks of the person, with the features off and on."""

import argparse
import asyncio
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.day import workload
from benchmarks.day.checks import TARGET, missed
from benchmarks.day.stage import Outcome, live


def tally(lines: Iterable[str]) -> str:
    """Lines that differ only in names and numbers count as one kind."""
    kinds = Counter(re.sub(r"\S*\d\S*", "…", line)[:70] for line in lines)
    return "\n".join(f"{count:5} {kind}" for kind, count in kinds.most_common())


def detail(name: str, day: Outcome) -> str:
    headlines = (re.sub(r"^<?@\w+>?\s*", "", post.text).partition("\n")[0] for post in day.notifications)
    faults = "".join(f"\nFAILED: {fault}" for fault in day.faults)
    return f"Notifications, {name}:\n{tally(headlines)}\nClicks, {name}:\n{tally(day.clicks)}{faults}\n"


def report(off: Outcome, on: Outcome, sessions: int) -> int:
    """Print a Markdown table, and return the exit status."""
    rows = [
        ("Notifications", [len(day.notifications) for day in (off, on)], True),
        ("Of which mentions", [sum(p.mentions for p in day.notifications) for day in (off, on)], False),
        ("Clicks", [len(day.clicks) for day in (off, on)], True),
        (
            "Clicks, with the tasks' own `spawn` commands",
            [len(d.clicks) + sessions for d in (off, on)],
            False,
        ),
    ]
    print("| Figure | Off | On | Times fewer | Target |\n|---|--:|--:|--:|--:|")
    for name, (before, after), binds in rows:
        target = f"{TARGET}{', MISSED' if missed(before, after) else ''}" if binds else ""
        print(f"| {name} | {before} | {after} | {f'{before / after:.1f}' if after else ''} | {target} |")
    return int(any(missed(*counts) for _, counts, binds in rows if binds) or bool(off.faults or on.faults))


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=workload.SEED)
    parser.add_argument("--sessions", type=int, default=workload.SESSIONS)
    parser.add_argument("--only", choices=("off", "on"), help="run one day, and judge only its checks")
    parser.add_argument("--transcripts", type=Path, help="a folder for what Slack showed each evening")
    options = parser.parse_args()
    if options.sessions < workload.FEWEST_SESSIONS:
        parser.error(f"a day needs at least {workload.FEWEST_SESSIONS} sessions")
    began, load, days = time.monotonic(), os.getloadavg()[0], []
    for name in [options.only] if options.only else ["off", "on"]:
        days.append(day := await live(options.seed, options.sessions, features=name == "on"))
        print(detail(name, day), flush=True)
        if options.transcripts:
            options.transcripts.mkdir(parents=True, exist_ok=True)
            (options.transcripts / f"{name}.txt").write_text(day.transcript)
    status = int(bool(days[0].faults)) if options.only else report(days[0], days[1], options.sessions)
    took = time.monotonic() - began
    print(f"\n{took:.0f} s. Load average over a minute: {load:.1f} before, {os.getloadavg()[0]:.1f} after.")
    return status


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
