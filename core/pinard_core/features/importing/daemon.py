"""Takes over the Go tool's state, once, before any duty can fire or spawn what that tool already has."""

import logging
from collections.abc import Callable

from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import schedules
from pinard_core.features.importing import go_state
from pinard_core.features.importing.model import Imported, Plan, plan
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.model.errors import ConfigError
from pinard_core.model.record import utc_now
from pinard_core.store.records import Store

log = logging.getLogger(__name__)


def preview(vignoble: Vignoble, config: Config, store: Callable[[Vignoble], Store]) -> Plan:
    """What the daemon's next start will import, for a program that is not the daemon."""
    return (go_state.exists(vignoble) and _pending(vignoble, config, store(vignoble))) or Plan()


def _pending(vignoble: Vignoble, config: Config, store: Store) -> Plan | None:
    if store.live(Imported) or not go_state.exists(vignoble):
        return None
    try:
        state, listed = go_state.read(vignoble), schedules.load(vignoble, config)
    except ConfigError as error:
        raise ConfigError(
            "The Go tool's state cannot be imported, and without it Pinard could do finished work again. "
            f"Mend this first:\n{error}"
        ) from None
    unknown = [schedule for id, schedule in listed.items() if not store.get(ScheduleState, id)]
    return plan(state, config, unknown, utc_now())


def carry_out(vignoble: Vignoble, config: Config, store: Store) -> None:
    """Import the state in one change, so that a crash leaves all of it or none."""
    # Not at the top: whoever previews has no use for the duties.
    from pinard_core.features.tracking.daemon.adoptions import adopt

    if not (found := _pending(vignoble, config, store)):
        return
    report = "\n".join([found.summary, *found.remarks])
    with store.change() as change:
        for record in (*found.schedules.values(), *found.issues.values()):
            if not change.get(type(record), record.id):
                change.save(record)
        for each in found.takeovers:
            adopt(
                change,
                each.vigne,
                each.number,
                parcelle=each.parcelle,
                last_note=each.last_note,
                last_pipeline=str(each.last_pipeline or ""),
                failures=each.failures,
            )
        change.save(Imported(report=report))
        change.notify(report, "warning" if found.remarks else "info")
    log.warning("%s", report)
