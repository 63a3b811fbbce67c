"""The bus, Pinard's own processes, and what they say of themselves."""

from collections.abc import Collection, Iterable
from functools import partial

from pinard_core.app.doctor.checks import Check
from pinard_core.bus.credentials import DAEMON, connect, outside_url
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import Unavailable
from pinard_core.model.health import Finding, Health, explained, failed, ok, warning
from pinard_core.supervisor import components, pids

_LOGS = "See `pinard logs`."


def checks(vignoble: Vignoble) -> list[Check]:
    fix = "Check that server, and the PINARD_NATS_ settings." if outside_url(vignoble) else _LOGS
    return [
        Check("Bus", partial(_bus, vignoble), fix),
        Check("Processes", partial(_processes, vignoble), _LOGS),
    ]


async def _bus(vignoble: Vignoble) -> list[Finding]:
    running, outside = pids.running(vignoble), bool(outside_url(vignoble))
    if not (outside or running):
        return []
    async with connect(vignoble, LOCAL) as bus:
        answers = ok("Bus", f"{'The server at PINARD_NATS_URL' if outside else 'Its own server'} answers.")
        try:
            return [answers, *judge_health(await bus.health())]
        except Unavailable:
            if running:
                raise
            # The daemon makes the buckets when it first starts.
            return [answers]


def judge_health(reports: Iterable[Health]) -> list[Finding]:
    """Warnings, since a component also reports what it works around."""
    return [
        warning(f"Health of {health.component}", *explained(text, _LOGS))
        for health in reports
        for text in health.problems.values()
    ]


async def _processes(vignoble: Vignoble) -> list[Finding]:
    running = pids.running(vignoble)
    if pids.UP not in running:
        return judge_processes(running, ())
    own_bus = [] if outside_url(vignoble) else [components.BUS]
    return judge_processes(running, [*own_bus, DAEMON, *components.offers(vignoble)])


def judge_processes(running: Collection[str], wanted: Iterable[str]) -> list[Finding]:
    if pids.UP not in running:
        return [warning("Processes", "`pinard up` is not running on this machine.", "Run `pinard up`.")]
    fix = "See `pinard logs {}`, mend the cause, and restart Pinard."
    missing = [name for name in wanted if name not in running]
    return [failed("Processes", f"`{name}` is not running.", fix.format(name)) for name in missing] or [
        ok("Processes", f"Running: {', '.join(running)}.")
    ]
