"""A freeze: all work, or one vigne's, stands still until someone thaws it."""

from collections.abc import Mapping
from datetime import datetime

from pinard_core.model.commands import Command
from pinard_core.model.record import Stored, UnderWay
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.takeovers import TAKEN_OVER

HOLD = "freeze"


class Freeze(Stored):
    table = "freezes"
    public = True
    collected = True

    # Empty: the whole vignoble.
    vigne: str
    by: str
    created_at: datetime
    thawed: bool = False

    @property
    def ended(self) -> bool:
        return self.thawed

    @property
    def what(self) -> str:
        return self.vigne or "all work"

    @property
    def sentence(self) -> str:
        remedy = f"thaw {self.vigne}".strip()
        return (
            f"{self.by} froze {self.what} at {self.created_at:%Y-%m-%d %H:%M %Z}. `{remedy}` lets it go on."
        )


class Interruption(UnderWay):
    """That session's turn is being interrupted for a freeze, so it is to go on afterwards."""

    table = "braking"


class FreezeCommand(Command):
    # Empty: the whole vignoble.
    vigne: str = ""

    @property
    def named(self) -> str:
        return self.vigne


class FreezeWork(FreezeCommand):
    verb = "freeze"


class Thaw(FreezeCommand):
    verb = "thaw"


def freeze_id(vigne: str) -> str:
    return f"vigne-{vigne}" if vigne else "all"


def freeze_on(freezes: Mapping[str, Freeze], vigne: str) -> Freeze | None:
    return freezes.get(freeze_id("")) or freezes.get(freeze_id(vigne))


def frozen(session: Session) -> bool:
    return HOLD in session.holds


def halted(session: Session) -> bool:
    """Whether its turn is interrupted and its merge waits, for a freeze or for a person who has it."""
    return frozen(session) or TAKEN_OVER in session.holds


def merge_waits(session: Session) -> bool:
    """Whether its merge must wait. Other holds, such as a budget's, stop only the agent."""
    return halted(session) or "undo" in session.holds
