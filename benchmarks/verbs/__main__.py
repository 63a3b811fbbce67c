"""`python -m benchmarks.verbs`: every verb, through the command line, Slack, Discord and the dashboard."""

import asyncio
import os
import statistics
import sys
from collections.abc import Sequence

from benchmarks.figures import Figure, arguments, print_table, report
from benchmarks.verbs.stage import Size
from benchmarks.verbs.steps import LEFT_OUT, unaccounted
from benchmarks.verbs.walk import Findings, Sample, measure
from pinard_core.verbs import VERBS

BRIEF, SMALL, LARGE = Size(2, 3, 30, 1), Size(20, 1_000, 3_000, 3), Size(200, 10_000, 30_000, 2)
EVERYDAY = ("status", "asks", "next", "why", "spawn", "send", "decide", "diff", "kill")
MOST_BARE_STARTS = 20


def _cell(samples: Sequence[Sample]) -> str:
    if not samples:
        return ""
    ms, processor_ms = map(statistics.median, zip(*samples, strict=True))
    return f"{ms:.0f} ({processor_ms:.0f})"


def _everyday(found: Findings) -> list[Figure]:
    bare = Figure("Bare start", "ms", [each.ms for each in found.bare_starts])
    typed = {verb: [each.ms for each in found.samples[verb]["Command line"]] for verb in EVERYDAY}
    return [
        bare,
        *(
            Figure(f"`pinard {verb}`", "ms", ms, MOST_BARE_STARTS, base=bare)
            for verb, ms in typed.items()
            if ms
        ),
    ]


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--large", action="store_true", help="ten times the sessions, history and files")
    options, load = parser.parse_args(), os.getloadavg()[0]
    if missing := unaccounted(VERBS):
        sys.exit(f"Neither timed nor left out for a reason, in steps.py: {', '.join(missing)}")
    size = BRIEF if options.brief else LARGE if options.large else SMALL
    found = asyncio.run(measure(size, brief=options.brief))
    names = list(dict.fromkeys(name for by_name in found.samples.values() for name in by_name))
    print(f"{size.live} sessions, {size.ended:,} ended ones and {size.files:,} files.\n")
    print_table(
        ["Median ms (processor ms)", *names],
        [[f"`{title}`", *(_cell(row[name]) for name in names)] for title, row in found.samples.items()],
    )
    for reason, verbs in LEFT_OUT.items():
        print(f"Not timed, as {reason}: {', '.join(verbs)}.")
    print()
    return report(_everyday(found), load, brief=options.brief)


if __name__ == "__main__":
    sys.exit(main())
