"""Who is behind a command or a query."""

from pinard_core.daemon.context import Daemon
from pinard_core.model.commands import BOT, LOCAL
from pinard_core.model.enrolment import Enrolment
from pinard_core.model.errors import Refused
from pinard_core.model.roles import Actor, Speaker, local_admin


def identify(daemon: Daemon, principal: str, speaker: Speaker) -> Actor:
    """Who the speaker is. The principal vouches for them: it is from the subject, which the bus checked."""
    if principal == LOCAL:
        return local_admin(speaker)
    if principal == BOT:
        return daemon.config.directory().identify(speaker)
    if enrolment := daemon.store.live(Enrolment).get(principal):
        return enrolment.holder.actor(daemon.config.directory(), speaker)
    raise Refused(f"'{principal}' may not give commands.")
