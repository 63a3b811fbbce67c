"""The scheduler."""

from pinard_core.daemon.duty import Duty

DUTY = Duty()
