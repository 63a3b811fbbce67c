"""All that the daemon does."""

from pinard_core.daemon import queries, reload
from pinard_core.features.agent_tools.daemon import calls, questions
from pinard_core.features.asks.daemon import decisions, reminders, shared_cards
from pinard_core.features.attention import daemon as attention
from pinard_core.features.budgets.daemon import limits
from pinard_core.features.collisions import daemon as collisions
from pinard_core.features.conductors.daemon import news_batches, roster
from pinard_core.features.diffs import daemon as diffs
from pinard_core.features.freeze import daemon as brake
from pinard_core.features.gc import daemon as collecting
from pinard_core.features.grants.daemon import grants, permissions, refused_hosts
from pinard_core.features.history.daemon import audit, digest
from pinard_core.features.incidents.daemon import watcher as incidents
from pinard_core.features.issues.daemon import watcher
from pinard_core.features.merges.daemon import batches, blocked_checks, credits, escalations
from pinard_core.features.merges.daemon import watcher as merge_requests
from pinard_core.features.monitoring import daemon as monitoring
from pinard_core.features.outages import daemon as outages
from pinard_core.features.parcelles import daemon as parcelles
from pinard_core.features.people.daemon import trust
from pinard_core.features.people.daemon import verbs as people
from pinard_core.features.plans.daemon import plans, prerequisites
from pinard_core.features.pushes.daemon import failed, secrets
from pinard_core.features.remote.daemon import hosts, laptops
from pinard_core.features.reverts import daemon as reverts
from pinard_core.features.schedules.daemon import scheduler
from pinard_core.features.sessions.daemon import failed_starts, handoff, resuming, verbs
from pinard_core.features.spawn import daemon as spawn
from pinard_core.features.stalls import daemon as stalls
from pinard_core.features.tracking import daemon as tracking
from pinard_core.features.undo import daemon as undo
from pinard_core.features.webhooks import daemon as webhooks
from pinard_core.features.workers.daemon import confinement, liveness, reports, slots, workers

DUTIES = tuple(
    module.DUTY
    for module in (
        reload,
        confinement,
        reports,
        spawn,
        verbs,
        handoff,
        decisions,
        calls,
        questions,
        trust,
        roster,
        plans,
        prerequisites,
        brake,
        limits,
        outages,
        resuming,
        slots,
        workers,
        liveness,
        failed_starts,
        merge_requests,
        secrets,
        failed,
        blocked_checks,
        escalations,
        stalls,
        webhooks,
        monitoring,
        tracking,
        watcher,
        scheduler,
        reminders,
        people,
        parcelles,
        laptops,
        hosts,
        news_batches,
        diffs,
        attention,
        digest,
        grants,
        permissions,
        refused_hosts,
        shared_cards,
        batches,
        undo,
        reverts,
        incidents,
        collisions,
        audit,
        collecting,
        credits,
        queries,
    )
)
