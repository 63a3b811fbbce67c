"""All that the daemon does."""

from importlib import import_module

from pinard_core.daemon import queries, reload
from pinard_core.daemon.context import Duty

# The modules under `features` that have a `DUTY`. Duties hear of a decision or a turn in this order.
_FEATURES = (
    "workers.daemon.confinement",
    "workers.daemon.reports",
    "spawn.daemon",
    "sessions.daemon.verbs",
    "sessions.daemon.handoff",
    "asks.daemon.decisions",
    "agent_tools.daemon.calls",
    "agent_tools.daemon.questions",
    "people.daemon.trust",
    "conductors.daemon.roster",
    "plans.daemon.plans",
    "plans.daemon.prerequisites",
    "freeze.daemon",
    "budgets.daemon.limits",
    "outages.daemon",
    "sessions.daemon.resuming",
    "workers.daemon.slots",
    "workers.daemon.workers",
    "workers.daemon.liveness",
    "sessions.daemon.failed_starts",
    "merges.daemon.watcher",
    "merges.daemon.cards",
    "pushes.daemon.secrets",
    "pushes.daemon.failed",
    "merges.daemon.blocked_checks",
    "merges.daemon.escalations",
    "stalls.daemon",
    "webhooks.daemon",
    "monitoring.daemon",
    "tracking.daemon",
    "issues.daemon.watcher",
    "schedules.daemon.scheduler",
    "asks.daemon.reminders",
    "people.daemon.verbs",
    "parcelles.daemon",
    "remote.daemon.laptops",
    "remote.daemon.hosts",
    "conductors.daemon.news_batches",
    "diffs.daemon",
    "attention.daemon",
    "history.daemon.digest",
    "grants.daemon.grants",
    "grants.daemon.permissions",
    "grants.daemon.refused_hosts",
    "asks.daemon.shared_cards",
    "merges.daemon.batches",
    "undo.daemon",
    "reverts.daemon",
    "incidents.daemon.watcher",
    "collisions.daemon",
    "history.daemon.audit",
    "gc.daemon",
    "merges.daemon.credits",
)

DUTIES: tuple[Duty, ...] = (
    reload.DUTY,
    *(import_module(f"pinard_core.features.{name}").DUTY for name in _FEATURES),
    queries.DUTY,
)
