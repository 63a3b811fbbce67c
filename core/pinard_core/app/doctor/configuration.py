"""The vignoble's files, and whether each vigne that asks for a sandbox can have it."""

import contextlib
from functools import partial

from pinard_core.app.doctor.checks import Check
from pinard_core.client.records import open_store
from pinard_core.config import go_home
from pinard_core.config.env_file import exposure
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good, parcelles, schedules
from pinard_core.config_files.loader import Loaded, load_with_warnings
from pinard_core.features.importing import daemon as go_import
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.health import Finding, explained, failed, ok, warning
from pinard_core.plugins.workspaces.other_checkout import refuse_symlinks
from pinard_core.sandbox import needs, selftest

SUBJECT = "Configuration"
MEND = "Correct that, and run this again."


def validate(vignoble: Vignoble) -> Loaded:
    """Load every file, with all their warnings. Raises ConfigError."""
    config, warnings = load_with_warnings(vignoble)
    for vigne in config.vignes.values():
        refuse_symlinks(vigne)
    warnings += schedules.load_with_warnings(vignoble, config).warnings
    if mistakes := parcelles.load(vignoble, config.vignes).mistakes:
        raise ConfigError("\n".join(mistakes.values()))
    warnings += tuple(go_import.preview(vignoble, config, open_store).remarks)
    warnings += (*exposure(vignoble.env_file), *exposure(go_home.env_file(vignoble.env)))
    return Loaded(config, warnings)


def examine(vignoble: Vignoble) -> tuple[Config | None, list[Finding]]:
    """The configuration that Pinard would run on (after a broken edit, the last good one), and findings."""
    try:
        config, warnings = validate(vignoble)
    except (PinardError, OSError) as error:
        mistake = failed(SUBJECT, str(error), MEND)
        with contextlib.suppress(PinardError, OSError):
            return last_good.load(vignoble).config, [mistake]
        return None, [mistake, warning("Agents and projects", "Not checked.", "Correct vignes.yaml first.")]
    remarks = [warning(SUBJECT, *explained(text, MEND)) for text in warnings]
    return config, [ok(SUBJECT, f"{vignoble.config_file} is valid."), *remarks]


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
