"""Warns when a budget runs low. When it is spent, holds its sessions and asks a person, once."""

from datetime import datetime

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.budgets.asks import BUDGET, HOLD, SHARED_BUDGET, Overspent
from pinard_core.features.budgets.daemon import spending
from pinard_core.features.budgets.model import Budget, BudgetState, CostQuery, budgets
from pinard_core.features.sessions.daemon import holds
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Card, Part
from pinard_core.model.events import TurnEnded
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def _after_turn(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    spending.charge(daemon, change, session, turn.usage)
    # Pinard's own commit is a turn too, but it says nothing.
    if turn.outcome == "finished" and turn.summary:
        _tell_if_unmetered(daemon, change, session)
    _look(daemon, change)


def _tell_if_unmetered(daemon: Daemon, change: Change, session: Session) -> None:
    day = spending.today(daemon, change)
    units = {
        amount.unit for amount in daemon.config.budgets.amounts.values() if amount.of(session.usage) is None
    }
    if units and session.agent not in day.unmetered:
        change.save(day.but(unmetered=(*day.unmetered, session.agent)))
        figures = " or ".join(sorted("cost" if unit == "usd" else unit for unit in units))
        change.notify(
            f"{session.agent} reports no {figures}, so a budget of that cannot count it.", "warning"
        )


def _look(daemon: Daemon, change: Change) -> datetime | None:
    amounts = daemon.config.budgets.amounts
    live = [session for session in change.live(Session).values() if not session.ending]
    asks = {
        Overspent.of(ask).budget: ask for kind in (BUDGET, SHARED_BUDGET) for ask in open_asks(change, kind)
    }
    held: dict[str, str] = {}
    for budget in budgets(amounts, live, spending.today(daemon, change)) if amounts else ():
        if not budget.is_low:
            continue
        purse = change.get(BudgetState, budget.id) or BudgetState(id=budget.id)
        if budget.spent >= budget.limit(purse):
            ask = asks.pop(budget.id, None) or _ask(change, budget, purse)
            sentence = f"{budget.title} is spent: {budget.standing(purse)}. Ask {ask.id} can allow more."
            held = dict.fromkeys(budget.sessions, sentence) | held
        elif purse.warned != budget.amount.value:
            _warn(change, budget, purse)
        change.save(purse.but(warned=budget.amount.value))
    for ask in asks.values():
        change.save(ask.but(outcome="No longer needed: this budget holds no session now."))
    holds.keep(change, HOLD, held)
    return spending.next_hour(daemon, change.now) if held else None


def _warn(change: Change, budget: Budget, purse: BudgetState) -> None:
    text = f"{budget.title} is running low: {budget.standing(purse)} used."
    if budget.scope == "session":
        change.tell(change.session(budget.name), Card(title=text, tone="attention"))
    else:
        change.notify(text, "warning")


def _ask(change: Change, budget: Budget, purse: BudgetState) -> Ask:
    ceiling = budget.spent + budget.amount.value
    details = Overspent(budget=budget.id, ceiling=ceiling)
    title = f"{budget.title} is spent: {budget.standing(purse)}"
    more = f"Allow more lets it reach {budget.amount.words(ceiling)}."
    if budget.scope == "session":
        parts = (Part(text=f"The session is held, and keeps its messages. {more}"),)
        return open_ask(change, change.session(budget.name), BUDGET, title, parts, details)
    parts = (Part(text=f"Its sessions are held until midnight, and keep their messages. {more}"),)
    details = details.but(sessions=budget.sessions, vigne=budget.name if budget.scope == "vigne" else "")
    return open_ask(change, None, SHARED_BUDGET, title, parts, details)


def _allow_more(change: Change, ask: Ask, decision: Decision) -> None:
    details = Overspent.of(ask)
    if purse := change.get(BudgetState, details.budget):
        change.save(purse.but(ceiling=details.ceiling))


DUTY = Duty(
    reconcile(_look, lambda record: isinstance(record, Session | BudgetState)),
    effects={BUDGET.name: _allow_more, SHARED_BUDGET.name: _allow_more},
    queries={CostQuery.verb: spending.answer},
    after_turn=_after_turn,
)
