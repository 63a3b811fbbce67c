"""`python -m benchmarks.campaign`: rounds of work under faults, each judged by the checker."""

import argparse
import asyncio
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.campaign import rounds, traps
from benchmarks.campaign.checker import check
from benchmarks.campaign.history import History
from benchmarks.campaign.plan import Round, divided
from benchmarks.campaign.points import POINTS, SAFEGUARDS

_HISTORY = TypeAdapter(History)


def run(round: Round, out: Path, patience: float) -> Path:
    """The history's file. The round's own folder, with every log, is kept beside it if a rule was broken."""
    began, folder, file = time.monotonic(), out / str(round.seed), out / f"{round.seed}.json"
    folder.mkdir()
    history = asyncio.run(rounds.play(round, folder, patience))
    file.write_bytes(_HISTORY.dump_json(history, indent=1))
    took = f"{len(history.faults)} faults in {time.monotonic() - began:.0f} s"
    print(f"Round {round.seed}, {round.layout}: {took}. {verdict(file)}", flush=True)
    if not check(history):
        shutil.rmtree(folder)
    return file


def read(file: Path) -> History:
    return _HISTORY.validate_json(file.read_bytes())


def verdict(file: Path) -> str:
    return "".join(f"\nFAILED {rule}: {breach}" for rule, breach in check(read(file))) or "Passed."


def report(histories: list[History]) -> None:
    faults = [fault for history in histories for fault in history.faults]
    print("\n| Fault | Count | Of which |\n|---|--:|---|")
    for kind, count in Counter(fault.kind for fault in faults).most_common():
        targets = [fault.target for fault in faults if fault.kind == kind]
        groups = Counter(POINTS[name].process if kind == "crash" else name.split()[0] for name in targets)
        print(f"| {kind} | {count} | {', '.join(f'{name} {n}' for name, n in groups.most_common())} |")
    totals = {
        "faults": len(faults),
        f"of {len(POINTS)} crash points": len({fault.target for fault in faults if fault.kind == "crash"}),
        "sessions": sum(spawn.threads for history in histories for spawn in history.spawns),
        "messages": sum(len(orders) for history in histories for orders in history.conversations),
        "asks": sum(len(history.cards) for history in histories),
        "clicks": sum(len(history.clicks) for history in histories),
        "merges": sum(len(history.merged) for history in histories),
    }
    print("\n" + ", ".join(f"{count} {name}" for name, count in totals.items()))
    mended = Counter(re.sub(r"\S*\d\S*", "…", why)[:100] for history in histories for why in history.mended)
    print("".join(f"{count:5} {why}\n" for why, count in mended.most_common()), end="")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seed", type=int, default=1, help="the first round's; each next round's is one more"
    )
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1, help="rounds at once")
    parser.add_argument(
        "--without", choices=SAFEGUARDS, default="", help="take out a safeguard, to see a failure"
    )
    parser.add_argument(
        "--patience", type=float, default=90, help="seconds that anyone waits, after the last fault"
    )
    parser.add_argument("--out", type=Path, help="an empty folder for the histories")
    parser.add_argument("--check", type=Path, nargs="+", metavar="HISTORY", help="only judge these files")
    options = parser.parse_args()
    if min(options.faults, options.jobs) < 1:
        parser.error("--faults and --jobs must be at least 1")
    if files := options.check:
        print("\n".join(f"{file}: {verdict(file)}" for file in files))
    else:
        traps.require_names()
        out = (options.out or Path(tempfile.mkdtemp(prefix="pinard-campaign-"))).resolve()
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            parser.error(f"{out} is not empty")
        print(f"Histories go to {out}.", flush=True)
        planned = divided(options.seed, options.faults, options.without)
        with ProcessPoolExecutor(options.jobs) as pool:
            files = list(pool.map(partial(run, out=out, patience=options.patience), planned))
    report(histories := [read(file) for file in files])
    return int(any(map(check, histories)))


if __name__ == "__main__":
    sys.exit(main())
