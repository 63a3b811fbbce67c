"""Applies changes to the configuration."""

from pinard_core.daemon.duty import Duty

DUTY = Duty()
