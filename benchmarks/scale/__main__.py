"""`python -m benchmarks.scale`: a tenth of the size, then all of it. It exits with 1 on a miss."""

import asyncio
import os
import sys
from collections.abc import Sequence

from benchmarks.figures import arguments, print_table
from benchmarks.scale import verdict
from benchmarks.scale.trial import Findings, Size, measure

BRIEF = Size(live=1, ended=2, samples=1, restarts=1, idle_seconds=0.1, rests=0)


def _table(heads: Sequence[str], rows: Sequence[verdict.Row]) -> None:
    print_table(heads, [row.shown for row in rows])


def report(small: Findings, large: Findings) -> int:
    """Print the tables, and return the exit status."""
    figures, growth = verdict.figures(small, large), verdict.growth(small, large)
    sizes = (f"{each.size.live} live, {each.size.ended:,} ended" for each in (small, large))
    _table(["Figure", *sizes, "Target"], figures)
    parts = (role.capitalize() for role in verdict.ROLES)
    _table(["Processor time, ms", *parts, "All", f"Growth, at most {verdict.MOST_GROWTH}×"], growth)
    return int(any(row.missed for row in figures + growth))


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--live", type=int, default=200, help="each takes about 60 MB")
    parser.add_argument("--ended", type=int, default=10_000)
    options, load = parser.parse_args(), os.getloadavg()[0]
    if min(options.live, options.ended) < 10:
        parser.error("a tenth of each size must be at least one session")
    if os.geteuid():
        parser.error("it makes network namespaces, so run it as root")
    if options.brief:
        found = asyncio.run(measure(BRIEF))
        print_table(["Figure", "Found"], [row.cells[:2] for row in verdict.figures(found, found)])
        return 0
    sizes = (Size(options.live // 10, options.ended // 10), Size(options.live, options.ended))
    status = report(*(asyncio.run(measure(size)) for size in sizes))
    print(f"{os.cpu_count()} cores. Load average: {load:.2f} before, {os.getloadavg()[0]:.2f} after.")
    return status


if __name__ == "__main__":
    sys.exit(main())
