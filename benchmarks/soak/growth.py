"""Whether a series of samples grows."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

MEMORY = "memory, MB"
FEWEST_SAMPLES = 8
# An allocator takes memory in steps, and pools of threads and connections come and go.
MEMORY_SHARE = 0.05
SPARE_COUNT = 2


@dataclass(frozen=True)
class Trend:
    process: str
    quantity: str
    early: float
    late: float

    @property
    def allowed(self) -> float:
        return self.early * MEMORY_SHARE if self.quantity == MEMORY else SPARE_COUNT

    @property
    def grew(self) -> bool:
        return self.late - self.early > self.allowed

    @property
    def row(self) -> str:
        numbers = (f"{round(number, 1):g}" for number in (self.early, self.late, self.allowed))
        return f"| {' | '.join([self.process, self.quantity, *numbers])}{', GREW' if self.grew else ''} |"


def trend(process: str, quantity: str, samples: Sequence[float]) -> Trend:
    """The medians of the second quarter and of the last. The first is left for caches to fill."""
    if len(samples) < FEWEST_SAMPLES:
        raise ValueError(f"{len(samples)} samples of the {process} are too few to judge. Run for longer.")
    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    return Trend(process, quantity, statistics.median(early), statistics.median(late))
