"""Keeps what each day's turns used. When a budget is spent, holds its sessions and asks a person, once."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.budgets import model as rules
from pinard_core.features.budgets.asks import BUDGET, HOLD, SHARED_BUDGET, Overspent
from pinard_core.features.budgets.model import Budget, BudgetState, CostQuery, Costs, Day, Line
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Card, Part
from pinard_core.model.events import BtwReply, TurnEnded
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session, Usage
from pinard_core.store.change import Change, Records


def _local(daemon: Daemon, moment: datetime) -> datetime:
    zone = daemon.config.budgets.timezone
    return moment.astimezone(ZoneInfo(zone) if zone else None)


def _day(records: Records, when: date) -> Day:
    return records.get(Day, when.isoformat()) or Day(id=when.isoformat())


def today(daemon: Daemon, change: Change) -> Day:
    return _day(change, _local(daemon, change.now).date())


def next_hour(daemon: Daemon, now: datetime) -> datetime:
    """When the next local hour begins. Midnight is one, even on a day when the clocks change."""
    local = _local(daemon, now)
    return now + timedelta(minutes=60 - local.minute, seconds=-local.second)


def charge(daemon: Daemon, change: Change, session: Session, usage: Usage) -> None:
    day = today(daemon, change)
    for earlier in change.live(Day).values():
        change.save(earlier.but(over=earlier.id != day.id))
    change.save(rules.charged(day, session, usage).but(over=False))


def _lines(daemon: Daemon, days: int) -> list[Line]:
    last = _local(daemon, utc_now()).date()
    return [ln for back in range(days) for ln in _day(daemon.store, last - timedelta(back)).lines.values()]


def cost_since(daemon: Daemon, since: datetime) -> str:
    """A line for each day on which a turn ended."""
    days = (_local(daemon, utc_now()).date() - _local(daemon, since).date()).days + 1
    return "\n".join(
        f"{row.name}: {row.words}" for row in reversed(rules.grouped(_lines(daemon, days), "day"))
    )


async def answer(daemon: Daemon, query: CostQuery, actor: Actor) -> Costs:
    return rules.costs(_lines(daemon, rules.check_days(query.days)), query)


def _after_turn(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    charge(daemon, change, change.session(session.paid_by or session.id), turn.usage)
    # Pinard's own commit is a turn too, but it says nothing.
    if turn.outcome == "finished" and turn.summary:
        _tell_if_unmetered(daemon, change, session)
    _look(daemon, change)


def charge_side_question(daemon: Daemon, change: Change, session: Session, reply: BtwReply) -> None:
    """Count what the answer used, in the same write that marks its event as heard."""
    change.save(session.but(usage=session.usage.plus(reply.usage), last_event=reply.seq))
    charge(daemon, change, change.session(session.paid_by or session.id), reply.usage)
    _look(daemon, change)


def _tell_if_unmetered(daemon: Daemon, change: Change, session: Session) -> None:
    day = today(daemon, change)
    units = {
        amount.unit for amount in daemon.config.budgets.amounts.values() if amount.of(session.usage) is None
    }
    if units and session.agent not in day.unmetered:
        change.save(day.but(unmetered=(*day.unmetered, session.agent)))
        figures = " or ".join(sorted("cost" if unit == "usd" else unit for unit in units))
        change.notify(
            f"{session.agent} reports no {figures}, so budgets in {figures} do not count its work.", "warning"
        )


def _look(daemon: Daemon, change: Change) -> datetime | None:
    amounts = daemon.config.budgets.amounts
    live = [session for session in change.live(Session).values() if not session.ending]
    asks = {
        Overspent.of(ask).budget: ask for kind in (BUDGET, SHARED_BUDGET) for ask in open_asks(change, kind)
    }
    held: dict[str, str] = {}
    for budget in rules.budgets(amounts, live, today(daemon, change)) if amounts else ():
        if not budget.is_low:
            continue
        state = change.get(BudgetState, budget.id) or BudgetState(id=budget.id)
        if budget.spent >= budget.limit(state):
            ask = asks.pop(budget.id, None) or _ask(change, budget, state)
            sentence = f"{budget.title} is spent: {budget.used_of_limit(state)}. Ask {ask.id} can allow more."
            held = dict.fromkeys(budget.sessions, sentence) | held
        elif state.warned != budget.amount.value:
            _warn(change, budget, state)
        change.save(state.but(warned=budget.amount.value))
    for ask in asks.values():
        change.save(ask.but(outcome="No longer needed: this budget holds no session now."))
    sessions.keep(change, HOLD, held)
    return next_hour(daemon, change.now) if held else None


def _warn(change: Change, budget: Budget, state: BudgetState) -> None:
    text = f"{budget.title} is running low: {budget.used_of_limit(state)} used."
    if budget.scope == "session":
        change.tell(change.session(budget.name), Card(title=text, tone="attention"))
    else:
        change.notify(text, "warning")


def _ask(change: Change, budget: Budget, state: BudgetState) -> Ask:
    ceiling = budget.spent + budget.amount.value
    details = Overspent(budget=budget.id, ceiling=ceiling)
    title = f"{budget.title} is spent: {budget.used_of_limit(state)}"
    more = f"Allow more lets it reach {budget.amount.words(ceiling)}."
    if budget.scope == "session":
        parts = (Part(text=f"The session is held, and keeps its messages. {more}"),)
        return open_ask(change, change.session(budget.name), BUDGET, title, parts, details)
    parts = (Part(text=f"Its sessions are held until midnight, and keep their messages. {more}"),)
    details = details.but(sessions=budget.sessions, vigne=budget.name if budget.scope == "vigne" else "")
    return open_ask(change, None, SHARED_BUDGET, title, parts, details)


def _allow_more(change: Change, ask: Ask, decision: Decision) -> None:
    details = Overspent.of(ask)
    if state := change.get(BudgetState, details.budget):
        change.save(state.but(ceiling=details.ceiling))


DUTY = Duty(
    reconcile(_look, lambda record: isinstance(record, Session | BudgetState)),
    effects={BUDGET.name: _allow_more, SHARED_BUDGET.name: _allow_more},
    queries={CostQuery.verb: answer},
    after_turn=_after_turn,
)
