"""What a benchmark found, and whether that is good enough."""

import os
import platform
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    samples: Sequence[float]
    target: float | None = None
    # Whether the target binds every sample, and not just the median.
    each: bool = False

    @property
    def missed(self) -> bool:
        judged = max(self.samples) if self.each else statistics.median(self.samples)
        return self.target is not None and judged >= self.target

    @property
    def row(self) -> str:
        values = [f"{pick(self.samples):.1f} {self.unit}" for pick in (statistics.median, max)]
        target = "" if self.target is None else f"{self.target:g} {self.unit}"
        cells = [self.name, str(len(self.samples)), *values, target + (", MISSED" if self.missed else "")]
        return f"| {' | '.join(cells)} |"


def report(figures: Sequence[Figure], load_before: float) -> int:
    """Print a Markdown table, and return the exit status."""
    print("| Figure | Samples | Median | Highest | Target |\n|---|--:|--:|--:|--:|")
    print(*(figure.row for figure in figures), sep="\n")
    print(
        f"\n{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}. "
        f"Load average over a minute: {load_before:.2f} before, {os.getloadavg()[0]:.2f} after."
    )
    return int(any(figure.missed for figure in figures))
