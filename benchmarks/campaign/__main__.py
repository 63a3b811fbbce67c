"""`python -m benchmarks.campaign`: rounds of work under faults, each judged by the checker."""

import argparse
import asyncio
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.campaign import rounds, traps
from benchmarks.campaign.checker import check
from benchmarks.campaign.history import History
from benchmarks.campaign.plan import FEATURES, Round, aimed_at, divided
from benchmarks.campaign.points import POINTS, SAFEGUARDS
from tests.support.power import can_mount

_HISTORY = TypeAdapter(History)


def run(round: Round, out: Path, patience: float) -> None:
    """Saves the history and prints the verdict. If a rule was broken, the round's folder is kept too."""
    began, folder, file = time.monotonic(), out / str(round.seed), out / f"{round.seed}.json"
    folder.mkdir()
    try:
        history = asyncio.run(_play(round, folder, patience))
    except asyncio.CancelledError:
        return
    except Exception:  # noqa: BLE001 - one round's accident must not end the campaign
        history = History(stalls=[f"the round broke off:\n{traceback.format_exc()}"])
    file.write_bytes(_HISTORY.dump_json(history, indent=1))
    took = f"{len(history.faults)} faults in {time.monotonic() - began:.0f} s"
    said = f"Round {round.seed}, {', '.join((round.layout, *round.features))}: {took}. {verdict(file)}"
    if check(history):
        again = f"--seed {round.seed} --faults {round.size} --with {' '.join(round.features)}"
        said += f"\nSee faults.log, chat.txt and the logs in {folder}. To play it again: {again}"
    else:
        shutil.rmtree(folder, ignore_errors=True)
    print(said, flush=True)


async def _play(round: Round, folder: Path, patience: float) -> History:
    """SIGTERM cancels it, so that its processes end and its disk is unmounted."""
    playing = asyncio.create_task(rounds.play(round, folder, patience))
    asyncio.get_running_loop().add_signal_handler(
        signal.SIGTERM, lambda: playing.cancelling() or playing.cancel()
    )
    return await playing


def _apart(play: Callable[[], None]) -> None:
    # Ctrl-C reaches only the campaign, which stops each round in good order.
    os.setsid()
    play()


def run_all(plays: list[Callable[[], None]], jobs: int) -> None:
    """Each round has a process of its own. Ctrl-C or SIGTERM abandons those that are under way."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for play in plays:
            while len(running := multiprocessing.active_children()) >= jobs:
                wait([process.sentinel for process in running])
            multiprocessing.Process(target=_apart, args=[play]).start()
        for process in multiprocessing.active_children():
            process.join()
    except KeyboardInterrupt:
        for process in (running := multiprocessing.active_children()):
            process.terminate()
        for process in running:
            process.join()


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
    print("\n| Feature | Rounds | Faults while in play | Of which aimed at it |\n|---|--:|--:|--:|")
    for feature in FEATURES:
        played, own = sum(feature in history.features for history in histories), aimed_at(feature)
        struck = [(fault.kind, fault.target) for fault in faults if feature in fault.in_play]
        print(f"| {feature} | {played} | {len(struck)} | {sum(each in own for each in struck)} |")
    totals = {
        "rounds": len(histories),
        "failed": sum(bool(check(history)) for history in histories),
        "faults": len(faults),
        f"of {len(POINTS)} crash points": len({fault.target for fault in faults if fault.kind == "crash"}),
        "sessions": sum(spawn.threads for history in histories for spawn in history.spawns),
        "messages": sum(len(orders) for history in histories for orders in history.conversations),
        "asks": sum(len(history.cards) for history in histories),
        "clicks": sum(len(history.clicks) for history in histories),
        "merges": sum(len(history.merged) for history in histories),
        "popups": sum(history.popups for history in histories),
        "requests let out": sum(len(history.reached) for history in histories),
        "findings": sum(deed.event == "found" for history in histories for deed in history.deeds),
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
        "--with", dest="features", choices=FEATURES, nargs="*", help="these features, in place of the seed's"
    )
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
    planned = []
    if files := options.check:
        print("\n".join(f"{file}: {verdict(file)}" for file in files))
    else:
        traps.require_names()
        features = None if options.features is None else tuple(options.features)
        planned = divided(options.seed, options.faults, options.without, features)
        if any("power" in round.features for round in planned) and not can_mount():
            parser.error("a power cut needs root and a loop device. Name the other features after --with")
        out = (options.out or Path(tempfile.mkdtemp(prefix="pinard-campaign-"))).resolve()
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            parser.error(f"{out} is not empty")
        print(f"Histories go to {out}.", flush=True)
        run_all([partial(run, round, out, options.patience) for round in planned], options.jobs)
        files = sorted(out.glob("*.json"))
    report(histories := [read(file) for file in files])
    return int(any(map(check, histories)) or len(files) < len(planned))


if __name__ == "__main__":
    sys.exit(main())
