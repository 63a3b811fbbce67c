"""Every kind of record that the daemon keeps, and reading them from its files."""

from typing import TypeVar

from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.records import Alerted, Served
from pinard_core.features.budgets.model import BudgetState, Day
from pinard_core.features.collisions.model import Collision
from pinard_core.features.conductors.model.authority import ConductorUsage
from pinard_core.features.conductors.model.news import PendingNews
from pinard_core.features.follow_ups.model import FollowUp
from pinard_core.features.freeze.model import Freeze, Interruption
from pinard_core.features.grants.model import AllowCount, Grant
from pinard_core.features.history.model.digest import Digested
from pinard_core.features.importing.model import Imported
from pinard_core.features.incidents.model import Failure, Incident
from pinard_core.features.issues.model.rules import WatchedIssue, WatchedProject
from pinard_core.features.lessons.model import Accepted
from pinard_core.features.mentions.model.records import Mention, MentionCursor
from pinard_core.features.merges.model.batches import MergeRun
from pinard_core.features.outages.model import Outage
from pinard_core.features.people.model import Offer
from pinard_core.features.plans.model import Plan
from pinard_core.features.reviews.model import Review
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.features.sessions.model import Unfinished
from pinard_core.features.suggestions.model import Suggested
from pinard_core.features.takeover.model import Takeover
from pinard_core.features.tracking.model import Adoption
from pinard_core.features.watches.model import Alert
from pinard_core.model.asks import Ask
from pinard_core.model.record import Stored
from pinard_core.model.remote.enrolment import Enrolment, Invitation
from pinard_core.model.remote.hosts import Machine
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.rewinds import Rewind
from pinard_core.store.records import Store

S = TypeVar("S", bound=Stored)

TABLES: dict[str, type[Stored]] = {
    kind.table: kind
    for kind in (
        Directory,
        Offer,
        Session,
        Ask,
        Served,
        Alerted,
        Imported,
        Adoption,
        Mention,
        MentionCursor,
        Invitation,
        Enrolment,
        Machine,
        ScheduleState,
        WatchedIssue,
        WatchedProject,
        ConductorUsage,
        Plan,
        Accepted,
        FollowUp,
        Suggested,
        PendingNews,
        Freeze,
        Interruption,
        BudgetState,
        Collision,
        Digested,
        Grant,
        AllowCount,
        Failure,
        Incident,
        MergeRun,
        Outage,
        Unfinished,
        Day,
        Rewind,
        Takeover,
        Alert,
        Review,
    )
}


def open_store(vignoble: Vignoble) -> Store:
    return Store(vignoble, TABLES)


def saved_records(vignoble: Vignoble, kind: type[S], ended: bool = False) -> list[S]:
    """The live records, or the ended ones, for a program that cannot ask the bus."""
    store = open_store(vignoble)
    if not ended:
        return list(store.live(kind).values())
    return [record for id in sorted(store.ended_ids(kind)) if (record := store.get(kind, id))]
