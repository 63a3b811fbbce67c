"""collisions."""

from pinard_core.daemon.duty import Duty

DUTY = Duty()
