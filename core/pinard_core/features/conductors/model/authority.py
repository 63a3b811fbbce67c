"""What a conductor may do in one turn, and the caps that stop one that loops."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import ClassVar, Literal

from pinard_core.model.asks import Ask
from pinard_core.model.chats import chats
from pinard_core.model.errors import Refused
from pinard_core.model.messages import InboxMessage
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor, Directory, Role, Speaker
from pinard_core.model.sessions import CONDUCTOR_SURFACE, Origin, Session

SURFACE = CONDUCTOR_SURFACE


@dataclass(frozen=True)
class Authority:
    conductor: Session
    # The id of the message that began the turn.
    turn: str
    # Who began the turn, or "" if no person did.
    person: str
    role: Role | None
    # Where the turn was begun.
    origin: Origin

    @property
    def actor(self) -> Actor:
        name = f"{self.conductor.id} for {self.person}" if self.person else self.conductor.id
        return Actor(name=name, role=self.role, speaker=Speaker(surface=SURFACE, user=name))

    @property
    def confined_to(self) -> str:
        """A maître's parcelle. The régisseur has none."""
        return self.conductor.parcelle if self.conductor.post == "maitre" else ""

    def require(self, least: Role, action: str) -> None:
        if self.actor.may(least):
            return
        if not self.person:
            raise Refused(f"To {action} takes the {least} role, and no person asked you to. Ask one to.")
        has = f"is only {self.role}" if self.role else "has no role"
        raise Refused(f"To {action} takes the {least} role, and {self.person}, for whom you act, {has}.")

    def reaches(self, parcelle: str) -> bool:
        return self.confined_to in ("", parcelle)

    def check_parcelle(self, parcelle: str, what: str) -> None:
        if not self.reaches(parcelle):
            raise Refused(f"{what} is outside your parcelle, {self.confined_to}. Report it to the régisseur.")

    def check_session(self, session: Session, *, maitres_too: bool = False) -> None:
        self.check_parcelle(session.parcelle, session.id)
        # Even for whoever started it: a conductor has one memory for everyone.
        if session.private:
            raise Refused(f"{session.id} was started in a private place, so no conductor can reach it.")
        downward = (self.conductor.post, session.post) == ("regisseur", "maitre")
        if session.conducts and not (maitres_too and downward):
            raise Refused(f"{session.id} is a conductor, and that is only for workers.")

    def check_acknowledgement(self, ask: Ask, parcelle: str) -> None:
        self.check_parcelle(parcelle, f"Ask {ask.id}")
        if ask.private:
            raise Refused(f"Ask {ask.id} is from a private place, so no conductor can reach it.")
        if "ack" not in ask.options:
            raise Refused(f"Ask {ask.id} ({ask.kind}) needs a decision, and only a person can give one.")


def by_person(type: str | None, origin: Origin | None) -> bool:
    """Whether a message is a person's own words, and not news or another conductor's."""
    return type is None and origin is not None and origin.surface != SURFACE


def authority_of(conductor: Session, turn: InboxMessage | None, directory: Directory) -> Authority:
    """The role of whoever began the turn. None passes between conductors, so theirs is an operator's."""
    origin = (turn and turn.origin) or Origin(surface=SURFACE)
    if not turn or not by_person(turn.type, origin):
        return Authority(conductor, turn.id if turn else "", "", Role.OPERATOR, origin)
    # What is typed in a pane is signed "pane", whoever has that name.
    if origin.surface != "pane" and (known := directory.people.get(turn.sender)):
        role: Role | None = known.role
    else:
        # From a chat, this is someone who has been removed since. Elsewhere, it is a user of the machine.
        role = None if origin.surface in chats() else Role.OPERATOR
    return Authority(conductor, turn.id, turn.sender, role, origin)


Cost = Literal["spawns", "messages", "turns"]

_WINDOW = timedelta(hours=1)


class ConductorUsage(Stored):
    """What one conductor has done lately. Its id is the conductor's."""

    table: ClassVar[str] = "tallies"

    spent: tuple[tuple[Cost, datetime], ...] = ()
    # The id of the newest turn's message, and the calls made in that turn.
    turn: str = ""
    calls: int = 0
    # The cap that stopped it. Time does not lift this, or a loop would go on at the cap's pace.
    stopped: str = ""


def lifted(usage: ConductorUsage, turn: str) -> ConductorUsage:
    """Lift a stop, as a person has begun that turn. The turn in which it was stopped does not count."""
    return ConductorUsage(id=usage.id) if usage.stopped and turn != usage.turn else usage


def called(usage: ConductorUsage, turn: str, most: int, *, by_person: bool) -> ConductorUsage:
    """Count one more call. It can overtake the news that its turn has begun."""
    if turn != usage.turn:
        usage = (lifted(usage, turn) if by_person else usage).but(turn=turn, calls=0)
    usage = usage.but(calls=usage.calls + 1)
    return usage.but(stopped=f"{most} calls in a turn") if usage.calls > most and not usage.stopped else usage


def charged(usage: ConductorUsage, cost: Cost, most: int, now: datetime) -> ConductorUsage:
    """Count one more of that cost, or stop the conductor at its cap."""
    if usage.stopped:
        return usage
    recent = tuple((kind, at) for kind, at in usage.spent if at > now - _WINDOW)
    if sum(kind == cost for kind, _ in recent) >= most:
        return usage.but(stopped=f"{most} {cost} an hour")
    return usage.but(spent=(*recent, (cost, now)))


def refusal(usage: ConductorUsage) -> str:
    return (
        f"You have reached your cap of {usage.stopped}, and the team has been told. "
        "End your turn: your tools are off until a person writes to you."
    )


def warning(usage: ConductorUsage) -> str:
    return (
        f"{usage.id} has reached its cap of {usage.stopped}, and may be in a loop. It is stopped, and the "
        f"workers carry on. To let it go on, write to it: send {usage.id} TEXT"
    )
