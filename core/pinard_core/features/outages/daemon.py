"""Holds an agent's sessions while its provider is limiting requests or down, then lets them try again."""

from datetime import datetime

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.outages.model import Outage, is_news, is_outage, struck
from pinard_core.features.sessions.daemon import inbox, sessions
from pinard_core.model.events import TurnEnded
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.store.change import Change

_HOLD = "outage"


def _after_turn(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    known = change.live(Outage).get(id := digest(session.agent))
    if known and turn.outcome == "finished":
        change.save(known.but(waits=0))
    if not is_outage(turn.error):
        return
    news = is_news(known, change.now)
    outage = known if known and not news else Outage(id=id, agent=session.agent, waits=0, until=change.now)
    change.save(outage := struck(outage, daemon.config.budgets.retry_seconds, change.now))
    if news:
        said = headline(daemon.redact(turn.error), 300)
        change.notify(f"{outage.sentence} Its sessions wait, and lose nothing. It said: {said}", "warning")
    inbox.resume(daemon, change, session, turn)
    _look(daemon, change)


def _look(daemon: Daemon, change: Change) -> datetime | None:
    outages = {outage.agent: outage for outage in change.live(Outage).values() if change.now < outage.until}
    # One that has nothing to do is held too, as a message goes straight to its worker.
    held = {id: outages[s.agent].sentence for id, s in change.live(Session).items() if s.agent in outages}
    sessions.keep(change, _HOLD, held)
    return min((outage.until for outage in outages.values()), default=None)


DUTY = Duty(reconcile(_look, lambda record: isinstance(record, Session | Outage)), after_turn=_after_turn)
