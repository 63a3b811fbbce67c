"""Other machines that run workers: what each offers, and what people may ask about them."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Annotated

from pydantic import Field

from pinard_core.model.errors import Refused
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Confinement, Needs

MOST_SLOTS = 1000
MOST_NAMES = 100

# With its length in it, this pattern would take 14 ms to compile.
_Name = Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=64)]
Names = Annotated[tuple[_Name, ...], Field(max_length=MOST_NAMES)]


class Capacity(Record):
    """A host's own word for what it can run."""

    slots: int = Field(default=0, ge=0, le=MOST_SLOTS)
    labels: Names = ()
    agents: Names = ()
    # The folder of its workspaces.
    workspaces: str = Field(default="", max_length=1000)
    # Whether it passed the sandbox's self-test, and whether it is free of the server's tokens.
    confines: bool = False
    apart: bool = False


class Machine(Stored):
    """A host that has joined. Its id is its name."""

    table = "hosts"
    public = True

    principal: str
    created_at: datetime
    capacity: Capacity = Capacity()
    connected: bool = False
    # When `connected` last changed.
    since: datetime
    draining: bool = False
    removed: bool = False

    @property
    def ended(self) -> bool:
        return self.removed

    @property
    def status(self) -> str:
        if not self.connected:
            return "cut_off" if self.capacity.slots else "joined"
        return "draining" if self.draining else "ready"


def is_sandboxed(mode: Confinement, *, able: bool, apart: bool = False) -> bool:
    """Whether to confine, on a machine that is `able` to, or is `apart` from the server's secrets."""
    return mode if isinstance(mode, bool) else able and not (mode == "outer" and apart)


def fitting(needs: Needs, agent: str, machines: Collection[Machine]) -> list[str]:
    """The machines that have its labels and its agent."""
    wanted = {label.lower() for label in needs.labels}
    remote = (m.id for m in machines if wanted <= {*m.capacity.labels} and agent in m.capacity.agents)
    return [*([] if wanted or needs.afar else [""]), *sorted(remote)]


def check_placeable(needs: Needs, agent: str, machines: Collection[Machine]) -> None:
    """Refuse a session that no machine fits. It can wait for one that is full, draining or cut off."""
    if not fitting(needs, agent, machines):
        labels = f" and the labels in `runs_on` ({', '.join(needs.labels)})" if needs.labels else ""
        raise Refused(f"No host has the agent {agent}{labels}. `pinard hosts` lists what each has.")


def slots_of(machines: Mapping[str, Machine], max_workers: int) -> dict[str, int]:
    """How many workers each machine that can be reached may run."""
    return {"": max_workers} | {m.id: m.capacity.slots for m in machines.values() if m.connected}
