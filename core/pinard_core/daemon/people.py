"""Adds people and binds channels, from chat."""

from pinard_core.daemon.duty import Duty

DUTY = Duty()
