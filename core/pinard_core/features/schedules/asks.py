"""The asks about a schedule's runs."""

from pinard_core.model.asks import DONE_WITH, Details, Kind, Option
from pinard_core.model.lifecycle import at_work
from pinard_core.model.sessions import Session, State


class Run(Details):
    schedule: str


def _run_over(_: Run, session: Session) -> str:
    began = session.last_turn or session.ending or session.ended or session.state is State.STUCK
    return "The run is over." if began and not at_work(session) else ""


SPAWNED = Kind(
    "schedule_spawned",
    {"ack": DONE_WITH},
    "info",
    Run,
    _run_over,
    ends_with_session=False,
    holds_up=False,
    reminds=False,
    notifies=False,
)
_MISSED = {"ack": DONE_WITH, "run": Option("Run now", "Run", tone="good")}
SKIPPED = Kind("schedule_skipped", _MISSED, "warning", Run)
FAILED = Kind("schedule_failed", _MISSED, "warning", Run)
