"""A running turn as a card: the agent's plan as a checklist, its latest steps and its latest words."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile

from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.messages import Output
from pinard_core.model.text import headline, plural, tail

_MOST_STEPS = 3
_MOST_ITEMS = 8
_WORDS_KEPT = 4000


@dataclass
class LiveTurn:
    """What a running turn has put out: its plan, its latest steps out of `count`, and its latest words."""

    plan: str = ""
    steps: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_STEPS))
    count: int = 0
    words: str = ""

    def add(self, output: Output) -> None:
        if output.kind == "plan":
            self.plan = output.text
        elif output.kind == "tool":
            self.steps.append(output.text)
            self.count += 1
            self.words = ""
        else:
            self.words = (self.words + output.text)[-_WORDS_KEPT:]

    def card(self, redact: Callable[[str], str]) -> Card:
        # A plan says more than the calls do, so only the latest stands under it.
        steps = list(self.steps)[-1:] if self.plan else self.steps
        listed = "\n".join(f"• {headline(redact(step), 80)}" for step in steps)
        texts = (_checklist(redact(self.plan)), listed, tail(redact(self.words).strip(), 300))
        footer = f"Working… {plural(self.count, 'step')} so far" if self.count else "Working…"
        return Card(tone="busy", parts=tuple(Part(text=text) for text in texts if text), footer=footer)


def _checklist(plan: str) -> str:
    """The plan or, of a long one, the stretch that is under way."""
    items = [headline(line, 80) for line in plan.splitlines() if line.strip()]
    done = len(list(takewhile(lambda item: item.startswith("✓"), items)))
    start = max(0, min(done - 1, len(items) - _MOST_ITEMS))
    later = len(items[start + _MOST_ITEMS :])
    lines = (
        start and f"✓ {start} earlier",
        *items[start : start + _MOST_ITEMS],
        later and f"and {later} more",
    )
    return "\n".join(line for line in lines if line)


def with_progress(root: Card, progress: Card) -> Card:
    """A root that carries its first turn's progress. Send now takes the place of Stop, as both interrupt."""
    offered = {button.action: button for button in progress.buttons}
    buttons = tuple(offered.get(button.action, button) for button in root.buttons)
    footer = "\n".join((progress.footer, root.footer))
    return root.but(parts=(*root.parts, *progress.parts), buttons=buttons, footer=footer)


def with_send_now(progress: Card, session: str, queued: int) -> Card:
    if not queued:
        return progress
    button = Button(label="Send now", action=f"interrupt:{session}")
    return progress.but(buttons=(button,), footer=f"{progress.footer} · {plural(queued, 'message')} queued")
