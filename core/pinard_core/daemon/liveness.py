"""Notices sessions that have gone silent."""

from pinard_core.daemon.duty import Duty

DUTY = Duty()
