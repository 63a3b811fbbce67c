"""The issue watcher."""

from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.model.commands import Spawn
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session


async def spawn_for_issue(daemon: Daemon, change: Change, command: Spawn, actor: Actor) -> Session | None:
    """None if the command names no issue."""
    return None


DUTY = Duty()
