"""Invites laptops, and revokes them."""

from pinard_core.daemon.duty import Duty

DUTY = Duty()
