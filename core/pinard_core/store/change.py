"""A change to the records, together with all that must be published because of it."""

import contextlib
from datetime import datetime
from functools import partial
from typing import Protocol, TypeVar

from pinard_core.bus.subjects import Subjects
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card, Priority
from pinard_core.model.commands import AuditEntry
from pinard_core.model.errors import PinardError
from pinard_core.model.events import Event, Notice, Told
from pinard_core.model.messages import Control, InboxMessage
from pinard_core.model.notifications import Notification
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session
from pinard_core.model.titles import names_in, own_words, titled, titled_card
from pinard_core.store.decisions import decided

S = TypeVar("S", bound=Stored)


class Outgoing(Record):
    subject: str
    payload: str
    # The same each time that it is published. With none, it is for whoever listens now.
    id: str = ""


class Records(Protocol):
    def get(self, kind: type[S], id: str) -> S | None: ...

    def live(self, kind: type[S]) -> dict[str, S]: ...


class Change:
    """Nothing in it happens until the store commits it, and then all of it does.

    Never await between reading a record and saving it: another duty could change it meanwhile.
    """

    def __init__(self, id: str, now: datetime, subjects: Subjects, stored: Records) -> None:
        self.id = id
        self.now = now
        self.subjects = subjects
        self._stored = stored
        self.records: dict[tuple[str, str], Stored] = {}
        self.outgoing: list[Outgoing] = []
        self.audits: list[AuditEntry] = []

    def get(self, kind: type[S], id: str) -> S | None:
        saved = self.records.get((kind.table, id))
        return saved if isinstance(saved, kind) else self._stored.get(kind, id)

    def live(self, kind: type[S]) -> dict[str, S]:
        saved = {record.id: record for record in self.records.values() if isinstance(record, kind)}
        live = self._stored.live(kind) | saved
        for id, record in saved.items():
            if record.ended:
                del live[id]
        return live

    def session(self, id: str) -> Session:
        session = self.get(Session, id)
        assert session, "sessions are never deleted"
        return session

    def names_in(self, text: str, *, in_answer: bool = False) -> dict[str, str]:
        return names_in(text, partial(self.get, Session), in_answer=in_answer)

    def titled(self, card: Card) -> Card:
        return titled_card(card, self.names_in(own_words(card)))

    def save(self, record: Stored) -> None:
        if isinstance(record, Ask | Session):
            words = record.own_words if isinstance(record, Ask) else " ".join(record.holds.values())
            if (names := self.names_in(words)) != record.names:
                record = record.but(names=names)
        if record != (before := self.get(type(record), record.id)):
            self.records[record.table, record.id] = record
            if isinstance(record, Ask) and record.ended and before and not before.ended:
                self._note_decision(record)

    def _note_decision(self, ask: Ask) -> None:
        # A session's damaged file must not keep its ask open.
        with contextlib.suppress(PinardError):
            if (event := decided(ask)) and (session := self.get(Session, ask.session)):
                self.emit(session, event)

    def emit(self, session: Session, event: Event) -> None:
        if isinstance(event, Told) and event.card:
            event = event.but(card=self.titled(event.card))
        subject = self.subjects.agent(session.address, f"events.{event.type}")
        self.publish(subject, event.but(id=self._next_id(), project=session.vigne))

    def tell(self, session: Session, card: Card) -> None:
        """Say something in the session's thread."""
        self.emit(session, Notice(card=card))

    def send(self, session: Session, message: InboxMessage) -> str:
        """Put a message in the session's inbox. Returns its id."""
        id = message.id or self._next_id()
        self.publish(self.subjects.inbox(session.address).subject, message.but(id=id))
        return id

    def notify(self, message: str, priority: Priority = "info") -> None:
        """Say something in the vignoble's own channels."""
        text = titled(message, self.names_in(message))
        news = Notification(message=text, priority=priority, with_ids="" if text == message else message)
        self.publish(self.subjects.notifications(), news)

    def control(self, session: Session, control: Control) -> None:
        self.publish(self.subjects.control(session.address).subject, control)

    def publish(self, subject: str, record: Record) -> None:
        self.outgoing.append(Outgoing(subject=subject, payload=record.model_dump_json(), id=self._next_id()))

    def answer(self, subject: str, record: Record) -> None:
        self.outgoing.append(Outgoing(subject=subject, payload=record.model_dump_json()))

    def audit(
        self,
        who: str,
        surface: str,
        action: str,
        target: str,
        detail: str = "",
        *,
        refused: bool = False,
        private: bool = False,
    ) -> None:
        id = f"{self.id}-{len(self.audits)}"
        self.audits.append(
            AuditEntry(
                id=id,
                at=self.now,
                who=who,
                surface=surface,
                action=action,
                target=target,
                detail=detail,
                refused=refused,
                private=private or self._is_private(target),
            )
        )

    def _is_private(self, target: str) -> bool:
        try:
            session = self.get(Session, target) if "--" in target else None
        except PinardError:
            # Its file is damaged.
            return True
        return bool(session and session.private)

    def _next_id(self) -> str:
        return f"{self.id}-{len(self.outgoing)}"
