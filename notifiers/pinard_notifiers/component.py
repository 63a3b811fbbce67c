"""What the supervisor needs to know about this component, without importing it."""

from pinard_core.config import last_good
from pinard_core.config.vignoble import Vignoble

module = "pinard_notifiers"


def wanted(vignoble: Vignoble) -> bool:
    return bool(last_good.load(vignoble).config.notifiers)
