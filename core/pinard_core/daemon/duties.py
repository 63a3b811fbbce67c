"""All that the daemon does."""

from pinard_core.daemon import (
    decisions,
    issues,
    liveness,
    merge_requests,
    reload,
    reports,
    schedules,
    slots,
    tracking,
    trust,
    verbs,
    workers,
)

DUTIES = tuple(
    module.DUTY
    for module in (
        reload,
        reports,
        verbs,
        decisions,
        trust,
        slots,
        workers,
        liveness,
        merge_requests,
        tracking,
        issues,
        schedules,
    )
)
