"""The asks about a schedule's runs."""

from pinard_core.model.asks import DONE_WITH, Ask, Kind, Option
from pinard_core.model.lifecycle import at_work
from pinard_core.model.sessions import Session, State

_MISSED = {"ack": DONE_WITH, "run": Option("Run now", "Run", tone="good")}


def _run_over(ask: Ask, session: Session) -> str:
    began = session.last_turn or session.ending or session.ended or session.state is State.STUCK
    return "The run is over." if began and not at_work(session) else ""


KINDS = (
    Kind(
        "schedule_spawned",
        {"ack": DONE_WITH},
        "info",
        _run_over,
        ends_with_session=False,
        holds_up=False,
        reminds=False,
    ),
    Kind("schedule_skipped", _MISSED, "warning"),
    Kind("schedule_failed", _MISSED, "warning"),
)
