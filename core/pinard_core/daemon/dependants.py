"""Which records make no sense without a session's own."""

from pinard_core.model.asks import Ask
from pinard_core.model.brake import Braking
from pinard_core.model.grants import Grant
from pinard_core.model.hearing import Hearing
from pinard_core.model.incidents import Failure, Incident
from pinard_core.model.merge_runs import MergeRun
from pinard_core.model.plans import Plan
from pinard_core.model.record import Stored
from pinard_core.model.resuming import Unfinished
from pinard_core.model.rewinds import Rewind


def sessions_needed(record: Stored) -> set[str]:
    names: list[str] = []
    match record:
        case Ask():
            names = [record.session, record.about.get("asker", "")]
        case Grant() | Unfinished():
            names = [record.session]
        case Braking() | Failure() | Hearing() | Rewind():
            names = [record.id]
        case Incident():
            names = [record.fixer]
        case MergeRun():
            names = [place.session for place in record.waiting]
        case Plan() if not record.starting:
            names = [step.session for step in record.steps if not step.over]
    return set(filter(None, names))
