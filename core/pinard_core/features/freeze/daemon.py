"""`freeze` and `thaw`. A frozen session is held, and its turn is interrupted to be taken up afterwards."""

import asyncio
import logging
from datetime import datetime, timedelta

from pinard_core.bus.view import key
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.freeze import model as rules
from pinard_core.features.freeze.model import HOLD, Freeze, FreezeWork, Interruption, Thaw
from pinard_core.features.sessions.daemon import inbox, sessions
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.events import TurnEnded
from pinard_core.model.lifecycle import awake
from pinard_core.model.messages import Interrupt
from pinard_core.model.names import pick
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.store.change import Change
from pinard_core.system.service import pauses

log = logging.getLogger(__name__)

_INTERRUPT_SECONDS = 45
_AGAIN = timedelta(seconds=2)


async def _freeze(daemon: Daemon, change: Change, command: FreezeWork, actor: Actor) -> Result:
    vigne = command.vigne and pick("project", command.vigne, daemon.config.vignes)
    if known := change.live(Freeze).get(rules.freeze_id(vigne)):
        return Result(text=f"That is frozen already. {known.sentence}")
    change.save(
        freeze := Freeze(id=rules.freeze_id(vigne), vigne=vigne, by=actor.name, created_at=change.now)
    )
    change.notify(freeze.sentence, "warning")
    _hold(change)
    turns = [s for s in change.live(Session).values() if _runs_on(s) and vigne in ("", s.vigne)]
    stopping = f" Interrupting {plural(len(turns), 'turn')}." if turns else ""
    return Result(
        text=f"Froze {freeze.what}.{stopping} Messages, spawns, schedules and merges wait for thaw."
    )


async def _thaw(daemon: Daemon, change: Change, command: Thaw, actor: Actor) -> Result:
    freezes = change.live(Freeze)
    # A frozen project may have left vignes.yaml since.
    names = {*daemon.config.vignes, *filter(None, (freeze.vigne for freeze in freezes.values()))}
    vigne = command.vigne and pick("project", command.vigne, names)
    if vigne and (whole := freezes.get(rules.freeze_id(""))):
        raise Refused(f"One project cannot go on alone. {whole.sentence}")
    if not (lifted := [freeze for freeze in freezes.values() if vigne in ("", freeze.vigne)]):
        return Result(text=f"{vigne} is not frozen." if vigne else "Nothing is frozen.")
    for freeze in lifted:
        change.save(freeze.but(thawed=True))
    _hold(change)
    what = " and ".join(freeze.what for freeze in lifted)
    change.notify(f"{actor.name} thawed {what}.")
    return Result(text=f"Thawed {what}.")


def _hold(change: Change) -> None:
    freezes, live = change.live(Freeze), change.live(Session)
    sentences = {
        id: freeze.sentence for id, s in live.items() if (freeze := rules.freeze_on(freezes, s.vigne))
    }
    sessions.keep(change, HOLD, sentences)


def _first_holds(daemon: Daemon, vigne: str) -> dict[str, str]:
    return {HOLD: freeze.sentence} if (freeze := rules.freeze_on(daemon.store.live(Freeze), vigne)) else {}


def _runs_on(session: Session) -> bool:
    return rules.halted(session) and session.busy and awake(session)


class Interrupter:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._tasks = asyncio.TaskGroup()
        self._interrupts: dict[str, asyncio.Task[None]] = {}

    async def run_forever(self) -> None:
        async with self._tasks:
            await reconcile(self._look, lambda record: isinstance(record, Session))(self._daemon)

    def _look(self, daemon: Daemon, change: Change) -> datetime | None:
        _hold(change)
        for interruption in change.live(Interruption).values():
            change.save(interruption.but(over=not change.session(interruption.id).busy))
        running = [session for session in change.live(Session).values() if _runs_on(session)]
        self._interrupts = {id: task for id, task in self._interrupts.items() if not task.done()}
        for session in running:
            change.save(Interruption(id=session.id))
            if session.id not in self._interrupts:
                self._interrupts[session.id] = self._tasks.create_task(self._interrupt(session))
        # A worker that could not be reached changes no record.
        return change.now + _AGAIN if running else None

    async def _interrupt(self, session: Session) -> None:
        bus, request = self._daemon.bus, Interrupt(reason="freeze").encode()
        try:
            async with asyncio.timeout(_INTERRUPT_SECONDS):
                if await self._is_held(session.id):
                    subject = bus.subjects.agent(session.address, "interrupt")
                    await bus.connection.request(subject, request, _INTERRUPT_SECONDS)
        except (PinardError, TimeoutError) as error:
            log.warning("Could not interrupt %s for the freeze: %r", session.id, error)

    async def _is_held(self, id: str) -> bool:
        """Wait until the hold is on the bus, or the worker would take a message. False after a thaw."""
        for pause in pauses(0.01):
            shown = await self._daemon.bus.view.get(key(Session.table, id, ended=False), Session)
            if not ((session := self._daemon.store.live(Session).get(id)) and _runs_on(session)):
                break
            # A reviewer is never shown, and has no message waiting.
            if Session.hides(id) or (shown and rules.halted(shown)):
                return True
            await asyncio.sleep(pause)
        return False


def _after_turn(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    if interruption := change.live(Interruption).get(session.id):
        change.save(interruption.but(over=True))
        if turn.outcome == "interrupted":
            inbox.resume(daemon, change, session, turn)


DUTY = Duty(
    lambda daemon: Interrupter(daemon).run_forever(),
    verbs={FreezeWork.verb: _freeze, Thaw.verb: _thaw},
    after_turn=_after_turn,
    first_holds=_first_holds,
)
