"""Notices sessions that have gone silent."""

import asyncio
import time
from datetime import timedelta

from pinard_core.config.durations import span
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.lifecycle import Trigger, activity, allows, silent
from pinard_core.model.messages import Output
from pinard_core.model.sessions import Address, Session
from pinard_core.system.service import woken


class _LastHeard:
    """When one session was last heard. It is not saved: a daemon that was away heard nothing."""

    def __init__(self) -> None:
        self.heard: float | None = None
        self.nudge = asyncio.Event()


class Silences:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._watched: dict[str, _LastHeard] = {}
        self._reconnected = 0.0

    async def listen_forever(self) -> None:
        daemon = self._daemon
        daemon.on_reload.append(self._nudge_all)
        with daemon.bus.connection.on_reconnect(self._reconnect):
            async with daemon.bus.live_output(self._hear):
                await per_session(daemon.store, _phase, self._listen)

    def _hear(self, address: Address, _: Output) -> None:
        if last := self._watched.get(address.session):
            last.heard = time.monotonic()
            last.nudge.set()

    def _reconnect(self) -> None:
        self._reconnected = time.monotonic()
        self._nudge_all()

    def _nudge_all(self) -> None:
        for last in self._watched.values():
            last.nudge.set()

    async def _listen(self, session: Session) -> None:
        last = self._watched[session.id] = _LastHeard()
        try:
            await (self._await_life if silent(session) else self._await_silence)(session.id, last)
        finally:
            del self._watched[session.id]

    async def _await_silence(self, id: str, last: _LastHeard) -> None:
        began = time.monotonic()
        while True:
            limit = self._daemon.config.stuck_seconds
            left = max(began, last.heard or began, self._reconnected) + limit - time.monotonic()
            # With the bus down, it is the daemon that is deaf.
            if left <= 0 and self._daemon.bus.connection.connected:
                break
            await woken(last.nudge, left if left > 0 else None)
        with self._daemon.store.change() as change:
            session = change.session(id)
            words = f"The agent has been silent for {span(timedelta(seconds=limit))}."
            sessions.move(change, session, Trigger.SILENT, detail=words)
            change.tell(session, _silence_card(session, words))

    async def _await_life(self, id: str, last: _LastHeard) -> None:
        """Move a silent session on at its next live output. An event moves it by itself."""
        while last.heard is None:
            await woken(last.nudge, None)
        with self._daemon.store.change() as change:
            session = change.session(id)
            sessions.move(change, session, activity(session))


def _phase(session: Session) -> tuple[int, bool] | None:
    """Each event starts the wait again."""
    listening = silent(session) or allows(session, Trigger.SILENT)
    return (session.last_event, silent(session)) if listening else None


def _silence_card(session: Session, title: str) -> Card:
    advice = "It may be in a long command, or hung. It is still running, and carries on if left alone."
    return Card(
        title=title,
        tone="attention",
        parts=(Part(text=advice),),
        buttons=(
            Button(label="Interrupt", action=f"interrupt:{session.id}"),
            Button(label="Kill", action=f"kill:{session.id}", tone="bad"),
        ),
    )


DUTY = Duty(lambda daemon: Silences(daemon).listen_forever())
