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
    "agent_tools.daemon",
    "people.daemon.trust",
    "conductors.daemon.roster",
    "plans.daemon.plans",
    "plans.daemon.prerequisites",
    "freeze.daemon",
    "budgets.daemon",
    "outages.daemon",
    "sessions.daemon.inbox",
    "workers.daemon.slots",
    "workers.daemon.workers",
    "workers.daemon.liveness",
    "merges.daemon.watcher",
    "merges.daemon.cards",
    "pushes.daemon",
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
    "watches.daemon",
    "remote.daemon.laptops",
    "remote.daemon.hosts",
    "conductors.daemon.news_batches",
    "diffs.daemon",
    "attention.daemon",
    "history.daemon",
    "grants.daemon.grants",
    "grants.daemon.permissions",
    "merges.daemon.batches",
    "undo.daemon",
    "reverts.daemon",
    "incidents.daemon",
    "collisions.daemon",
    "gc.daemon",
    "descriptions.daemon.reports",
    "descriptions.daemon.writing",
)

DUTIES: tuple[Duty, ...] = (
    reload.DUTY,
    *(import_module(f"pinard_core.features.{name}").DUTY for name in _FEATURES),
    queries.DUTY,
)
