"""What agents report that they have used."""

from pinard_core.model.record import Record


class Usage(Record):
    """None stands for a figure that the agent does not report."""

    tokens: int | None = None
    usd: float | None = None

    def plus(self, other: "Usage") -> "Usage":
        tokens = [count for count in (self.tokens, other.tokens) if count is not None]
        costs = [cost for cost in (self.usd, other.usd) if cost is not None]
        return Usage(tokens=sum(tokens) if tokens else None, usd=sum(costs) if costs else None)

    @property
    def words(self) -> str:
        tokens = f"{self.tokens:,} tokens" if self.tokens is not None else ""
        return ", ".join(filter(None, (tokens, f"${self.usd:.2f}" if self.usd is not None else "")))


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.005 or not usd else f"${usd:.4f}"
