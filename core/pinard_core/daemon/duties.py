"""All that the daemon does."""

from pinard_core.daemon import (
    calls,
    conductors,
    decisions,
    enrolment,
    escalations,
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
    voice,
    webhooks,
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
        calls,
        voice,
        trust,
        conductors,
        slots,
        workers,
        liveness,
        merge_requests,
        escalations,
        webhooks,
        tracking,
        issues,
        schedules,
        reminders,
        people,
        enrolment,
    )
)
