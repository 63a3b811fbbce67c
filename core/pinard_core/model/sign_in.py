"""Who may enter the dashboard. A link's code and a browser's cookie are kept only as digests."""

from datetime import datetime, timedelta

from pinard_core.model.record import Record
from pinard_core.model.roles import Actor, Directory, Speaker, local_admin

SURFACE = "web"
LINK_LIFE = timedelta(minutes=10)
SIGN_IN_LIFE = timedelta(days=7)


class Holder(Record):
    name: str
    # The chat account that asked for the link. None: the admin on the vignoble's own machine.
    account: Speaker | None = None

    @property
    def speaker(self) -> Speaker:
        return Speaker(surface=SURFACE, user=self.name)

    def actor(self, directory: Directory) -> Actor:
        """In their role of now. With the account gone, or given to another name, they have none."""
        if self.account is None:
            return local_admin(self.speaker)
        known = directory.identify(self.account)
        return Actor(
            name=self.name, role=known.role if known.name == self.name else None, speaker=self.speaker
        )


class Pass(Record):
    id: str
    holder: Holder
    expires_at: datetime

    def holds(self, directory: Directory, now: datetime) -> bool:
        return now < self.expires_at and self.holder.actor(directory).role is not None


class Link(Pass):
    # The page that it leads to.
    path: str = "/"
    once: bool = True


class Whereabouts(Record):
    """Of the dashboard that is running."""

    url: str
    # From the vignoble's own machine.
    direct_url: str
