"""Says so for as long as this machine cannot confine the projects that would be."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.system.service import woken

_PROBLEM = "confinement"
_AGAIN_SECONDS = 300
_MEANWHILE = (
    "Until then, a person is asked before an agent's code runs, unless the project has `permissions`. "
    "`sandbox: false` in vignes.yaml accepts that."
)


async def _watch_forever(daemon: Daemon) -> None:
    reloaded = changes_to(daemon)
    while True:
        wanted = any(vigne.confinement and not vigne.runs_on for vigne in daemon.config.vignes.values())
        if obstacle := wanted and await daemon.host.obstacle():
            daemon.alerts.note(_PROBLEM, f"{obstacle} {_MEANWHILE}")
        else:
            daemon.alerts.clear(_PROBLEM)
        await woken(reloaded, _AGAIN_SECONDS if obstacle else None)


DUTY = Duty(_watch_forever)
