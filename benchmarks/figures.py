"""What a benchmark found, and whether that is good enough."""

import argparse
import os
import platform
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    samples: Sequence[float]
    target: float | None = None
    # Whether the target binds every sample, and not just the median.
    each: bool = False
    # What it is compared with, median to median. The target is then a multiple of that.
    base: "Figure | None" = None

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        if self.base:
            return self.median / self.base.median > self.target
        return (max(self.samples) if self.each else self.median) >= self.target

    @property
    def cells(self) -> dict[str, str]:
        unit = "×" if self.base else f" {self.unit}"
        target = "" if self.target is None else f"{self.target:g}{unit}"
        return {
            "Figure": self.name,
            "Samples": str(len(self.samples)),
            "Median": f"{self.median:.1f} {self.unit}",
            "Highest": f"{max(self.samples):.1f} {self.unit}",
            "Ratio": f"{self.median / self.base.median:.2f}× {self.base.name.lower()}" if self.base else "",
            "Target": target + (", MISSED" if self.missed else ""),
        }


def arguments(description: str | None) -> argparse.ArgumentParser:
    """The options that every benchmark has."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--brief", action="store_true", help="take few samples, and hold no target")
    return parser


def print_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table."""
    head, *body = (f"| {' | '.join(cells)} |" for cells in (heads, *rows))
    print(head, f"|---|{'--:|' * (len(heads) - 1)}", *body, "", sep="\n")


def report(figures: Sequence[Figure], load_before: float, *, brief: bool = False) -> int:
    """Print the figures, and return the exit status."""
    figures = [replace(figure, target=None) for figure in figures] if brief else figures
    rows = [figure.cells for figure in figures]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    print_table(columns, [[row[column] for column in columns] for row in rows])
    print(
        f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}. "
        f"Load average over a minute: {load_before:.2f} before, {os.getloadavg()[0]:.2f} after."
    )
    return int(any(figure.missed for figure in figures))
