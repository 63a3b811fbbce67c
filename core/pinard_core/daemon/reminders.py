"""Repeats, escalates and expires the asks that nobody answers."""

from pinard_core.daemon.duty import Duty

DUTY = Duty()
