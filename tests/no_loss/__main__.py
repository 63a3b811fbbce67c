"""`python -m tests.no_loss`: plays sequences, prints each failure, and counts what was reached."""

import argparse
import asyncio
import contextlib
import gc
import os
import sys
from collections import Counter

from tests.no_loss import playing
from tests.no_loss.mechanisms import WITHOUT
from tests.no_loss.sequences import Sequence, of_seed


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.no_loss", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=20, help="how many seeds")
    parser.add_argument("--steps", type=Sequence.parse, action="append", help="play these, and no seed")
    parser.add_argument("--without", choices=WITHOUT, help="take that mechanism out of Pinard")
    parser.add_argument("--shrink", action="store_true", help="cut each failure down to the steps it needs")
    parser.add_argument("--keep", metavar="FOLDER", help="leave the repositories and logs there")
    parser.add_argument("--verbose", action="store_true", help="print the steps of those that pass too")
    return parser.parse_args()


async def _run(options):
    sequences = options.steps or map(of_seed, range(options.seed, options.seed + options.count))
    counts, failures = Counter(), []
    async with contextlib.aclosing(playing.play(sequences, options.keep)) as results:
        async for played in results:
            counts += played.counts + Counter(["sequences", f"sequences in {played.sequence.workspace}"])
            if played.failure or options.verbose:
                print(played, flush=True)
            if played.failure:
                failures.append(played)
    for played in failures if options.shrink else ():
        print(f"Shrunk from seed {played.sequence.seed}. {await playing.shrunk(played)}", flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:6}  {name}")
    print(f"{len(failures):6}  failed", *(f"{each.sequence.seed}:{each.rule}" for each in failures))
    print(f"{sum(os.times()[:4]):6.0f}  CPU-seconds")
    return bool(failures)


if __name__ == "__main__":
    # Or each collection walks all that the imports made.
    gc.freeze()
    options = _options()
    with WITHOUT.get(options.without, contextlib.nullcontext)():
        sys.exit(asyncio.run(_run(options)))
