"""Takes out of a laptop's reads what its person would not see on the dashboard."""

from functools import cache, partial

from pydantic import ValidationError

from pinard_core.daemon.context import Daemon
from pinard_core.daemon.sight import StoreView
from pinard_core.model.asks import Ask
from pinard_core.model.errors import PinardError
from pinard_core.model.events import EVENTS
from pinard_core.model.privacy import is_private, may_see, may_see_ask
from pinard_core.model.record import Record
from pinard_core.model.remote.enrolment import Holder
from pinard_core.model.roles import Actor, Speaker
from pinard_core.model.sessions import Session

# Lines of watched channels, which may be private. No verb of a laptop reads them.
_WATCH_ALERTS = "watch_alerts"


class _Belonging(Record):
    """What any other record says of its session. A grant of a wider scope is everybody's business."""

    session: str = ""
    scope: str = "session"


class PrivacyFilter:
    """Filters one read. Roles and asks are looked up for each message, as a read can wait long."""

    def __init__(self, daemon: Daemon, holder: Holder) -> None:
        self._holder = holder
        self._view = StoreView(daemon)
        # An ended session is read from the disk, and can have thousands of events.
        self._session = cache(partial(daemon.store.get, Session))

    def shown(self, subject: str, data: bytes) -> bytes:
        """The message's body as the person may have it. It is empty if hidden, or if it cannot be judged."""
        try:
            actor = self._holder.actor(self._view.directory, Speaker(surface="cli", user=self._holder.name))
            match subject.split("."):
                case ["$KV", _, "live" | "ended", table, *_]:
                    return self._record(actor, table, data)
                case ["pinard", _, "parcelles", _, "agents", session, "events", *type]:
                    return data if self._may_see_event(actor, session, ".".join(type), data) else b""
        except (PinardError, ValidationError):
            return b""
        return data

    def _record(self, actor: Actor, table: str, data: bytes) -> bytes:
        if table == Session.table:
            session = Session.model_validate_json(data)
            if session.conducts:
                # Its last answer may have been to a direct message.
                return session.but(summary="").encode()
            visible = may_see(self._view, actor, session)
        elif table == Ask.table:
            visible = may_see_ask(self._view, actor, Ask.model_validate_json(data))
        elif (of := _Belonging.model_validate_json(data)).session and of.scope == "session":
            visible = may_see(self._view, actor, self._session(of.session))
        else:
            visible = True
        return data if visible and table != _WATCH_ALERTS else b""

    def _may_see_event(self, actor: Actor, id: str, type: str, data: bytes) -> bool:
        if not (session := self._session(id)) or not may_see(self._view, actor, session):
            return False
        if not session.conducts:
            return True
        return type in EVENTS and not is_private(EVENTS[type].model_validate_json(data), session)
