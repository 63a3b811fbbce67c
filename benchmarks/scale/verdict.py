"""The findings at two sizes, side by side, against the targets."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchmarks.scale.trial import Findings

# Ten times the sessions and the history may make one operation this much dearer.
MOST_GROWTH = 1.5
OPERATIONS = {"spawn": "A spawn", "reply": "A reply and its answer", "click": "A request and its click"}
ROLES = ("daemon", "bot", "bus", "host", "worker")


class Row(NamedTuple):
    cells: Sequence[str]
    missed: bool = False

    @property
    def shown(self) -> list[str]:
        return [*self.cells[:-1], self.cells[-1] + (", MISSED" if self.missed else "")]


def percentile(samples: Sequence[float], share: float) -> float:
    """By nearest rank, so it is always a value that was measured."""
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


def figures(small: Findings, large: Findings) -> list[Row]:
    def row(name: str, unit: str, value: Callable[[Findings], float], under: float = math.inf) -> Row:
        values = [value(small), value(large)]
        target = f"under {under:g} {unit}" if under < math.inf else ""
        return Row([name, *(f"{each:.1f} {unit}" for each in values), target], max(values) >= under)

    def delay(name: str, operation: str) -> list[Row]:
        return [
            row(f"{name}, median", "ms", lambda f: 1000 * statistics.median(f.seconds[operation])),
            row(
                f"{name}, 99th percentile", "ms", lambda f: 1000 * percentile(f.seconds[operation], 0.99), 100
            ),
        ]

    idle = [100 * sum(each.costs["idle"].values()) for each in (small, large)]
    left = [each.left_when_parked for each in (small, large)]
    return [
        *delay("Reply to the agent", "reply"),
        *delay("Click to the agent", "click"),
        row("Daemon killed, to a click served", "s", lambda f: max(f.seconds["daemon"]), 3),
        row("`pinard up` started, to a click served", "s", lambda f: max(f.seconds["up"]), 3),
        row("Memory: daemon", "MB", lambda f: f.megabytes["daemon"], 150),
        *(row(f"Memory: {role}", "MB", lambda f, role=role: f.megabytes[role]) for role in ROLES[1:]),
        Row(
            ["Idle, share of a core", *(f"{each:.2f}%" for each in idle), "under 2% at a tenth"], idle[0] >= 2
        ),
        Row(["Processes of parked sessions", *map(str, left), "none"], any(left)),
    ]


def growth(small: Findings, large: Findings) -> list[Row]:
    """Processor time for one operation: in all of Pinard, and then in each part."""
    rows = []
    for operation, name in OPERATIONS.items():
        before, after = (each.costs[operation] for each in (small, large))
        totals = [1000 * sum(costs.values()) for costs in (before, after)]
        parts = (f"{1000 * before.get(role, 0):.0f} → {1000 * after.get(role, 0):.0f}" for role in ROLES)
        ratio = totals[1] / totals[0]
        cells = [name, *parts, f"{totals[0]:.0f} → {totals[1]:.0f}", f"{ratio:.2f}×"]
        rows.append(Row(cells, ratio > MOST_GROWTH))
    return rows
