"""What the supervisor needs to know about this component, without importing it."""

from pinard_core.config.plugins import NotifierSettings
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good

module = "pinard_notifiers"


def wanted(vignoble: Vignoble) -> bool:
    return bool(targets_of(last_good.load(vignoble).config))


def targets_of(config: Config) -> dict[str, NotifierSettings]:
    """The notifiers to run. A dashboard that is on lists all news, unless a notifier says what to list."""
    listed = any((settings.plugin or name) == "dashboard" for name, settings in config.notifiers.items())
    return ({"dashboard": NotifierSettings()} if config.dashboard and not listed else {}) | config.notifiers
