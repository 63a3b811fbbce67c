"""Whether each vigne that asks for a sandbox can have it."""

from functools import partial

from pinard_core.app.doctor.checks import Check
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.health import Finding, failed, ok, warning
from pinard_core.sandbox import needs, selftest


def validate_paths(vignoble: Vignoble, config: Config) -> tuple[str, ...]:
    """Raises what a spawn here would. For a vigne that runs on hosts, whose folders differ, it only warns."""
    warnings = []
    for name, vigne in config.vignes.items():
        try:
            if vigne.confinement:
                needs.named_paths(vignoble.root, vignoble.env, vigne, vignoble.workspaces(vigne.path))
        except ConfigError as error:
            if not (vigne.repo and vigne.runs_on):
                raise ConfigError(f"In the project {name}, {error}") from None
            warnings.append(f"If a host of the project {name} has this machine's folders, {error}")
    return tuple(warnings)


def checks(vignoble: Vignoble, config: Config) -> list[Check]:
    subjects = {f"Sandbox of {name}": vigne for name, vigne in config.vignes.items() if vigne.confinement}
    return [
        Check(subject, partial(_examine, subject, vignoble, vigne), "See docs/sandbox.md.")
        for subject, vigne in subjects.items()
    ]


async def _examine(subject: str, vignoble: Vignoble, vigne: Vigne) -> list[Finding]:
    if obstacle := await selftest.obstacle(vignoble.env):
        cause, _, fix = obstacle.rpartition(". ")
        if vigne.sandbox is True:
            return [failed(subject, f"{cause}.", fix)]
        return [warning(subject, f"{cause}. So a person is asked before an agent's code runs.", fix)]
    workspace = vignoble.workspaces(vigne.path) / "none"
    sandbox = needs.for_workspace(vignoble.root, vignoble.env, vigne, workspace)
    found = [ok(subject, f"{sandbox.program} passed the self-test.")]
    for name in (*vigne.sandbox_read, *vigne.sandbox_write):
        if not needs.located(name, sandbox.home, vignoble.root).exists():
            found.append(warning(subject, f"{name} does not exist, so it is left out.", "Make it first."))
    return found
