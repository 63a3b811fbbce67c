"""What `pinard gc` asks of the daemon, what it hears back, and which sessions must stay."""

import re
from collections.abc import Iterable, Set
from datetime import datetime

from pinard_core.config.fleet import Retention
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.removal import EXPIRING

COLLECT_SECONDS = 590
# Between the runs that nobody asks for.
EVERY_SECONDS = 24 * 3600
# One round's answer must fit a message.
MOST_SESSIONS = 1000


class Collect(Record):
    by: str
    dry_run: bool
    discard_work: bool
    streams_before: datetime
    sessions_before: datetime
    # Why each must stay, by session, as seen in this machine's repositories.
    holding: dict[str, str] = {}


class Collected(Record):
    sessions: tuple[str, ...] = ()
    # Other ended records, by table.
    records: dict[str, int] = {}
    # By stream.
    messages: dict[str, int] = {}
    # Old sessions that stay, with the reason.
    kept: dict[str, str] = {}
    # More sessions are due than one round takes.
    more: bool = False


def unattended(retention: Retention) -> Retention:
    """The ages for a run that nobody asked for. Files and history expire only at an age that was set."""
    # The bus bounds the streams by itself, and a session that is still open shows its history from them.
    only_copies = {"ignored_files", "checkpoints", "streams"} - retention.model_fields_set
    return retention.but(**dict.fromkeys(only_copies, "forever"))


def names_in(texts: Iterable[str]) -> set[str]:
    """Every word that could be a session's name, so that no table's references need be known here."""
    return {word for text in texts for word in re.findall(r"[\w-]+", text) if "--" in word}


def why_kept(session: Session, request: Collect, needed: Set[str], cuvees: Set[tuple[str, str]]) -> str:
    """Why a session that is old enough to go must stay, or "". `cuvees` are those still being gathered."""
    if session.conducts:
        return "it is a conductor"
    if session.id in needed:
        return "something open refers to it"
    if (session.vigne, session.target) in cuvees:
        return f"its work is in {session.target}, which is still in use"
    if reason := request.holding.get(session.id):
        return reason
    lasting = session.saved_ref and not session.saved_ref.startswith(EXPIRING)
    return f"its work is saved at {session.saved_ref}" if lasting and not request.discard_work else ""
