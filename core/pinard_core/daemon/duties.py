"""All that the daemon does."""

from pinard_core.daemon import (
    decisions,
    enrolment,
    handoff,
    issues,
    liveness,
    merge_requests,
    people,
    reload,
    reminders,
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
        handoff,
        decisions,
        trust,
        slots,
        workers,
        liveness,
        merge_requests,
        tracking,
        issues,
        schedules,
        reminders,
        people,
        enrolment,
    )
)
