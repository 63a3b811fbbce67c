"""What the supervisor needs to know about the dashboard, without importing it."""

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good

module = "pinard_bot.web"


def wanted(vignoble: Vignoble) -> bool:
    settings = last_good.load(vignoble).config.dashboard
    return settings is not None and settings.enabled
