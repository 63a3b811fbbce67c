"""The vignoble's files."""

import contextlib

from pinard_core.client.records import open_store
from pinard_core.config import go_home
from pinard_core.config.env_file import exposure
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good, parcelles, schedules
from pinard_core.config_files.loader import Loaded, load_with_warnings
from pinard_core.features.importing import daemon as go_import
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.health import Finding, explained, failed, ok, warning
from pinard_core.plugins.workspaces.other_checkout import refuse_symlinks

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
