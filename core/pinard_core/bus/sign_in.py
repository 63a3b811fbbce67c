"""Sign-in links for the dashboard: who may enter, and how a link is left on the bus."""

import secrets
from datetime import datetime, timedelta

from pinard_core.bus.client import Bus
from pinard_core.model.errors import PinardError
from pinard_core.model.names import digest
from pinard_core.model.record import Record, utc_now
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
        """The holder in their current role. With the account gone, or under another name, they have none."""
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
    """The addresses of the dashboard that is running."""

    url: str
    # From the vignoble's own machine.
    direct_url: str


WHEREABOUTS = "dashboard.whereabouts"
LINKS = "dashboard.links"
SIGN_INS = "dashboard.sign-ins"
SIGN_IN_PATH = "/sign-in"


def new_secret() -> str:
    # Not `-` and `_`, which chat takes for emphasis.
    return secrets.token_hex(24)


def id_of(secret: str) -> str:
    return digest(secret, 48)


async def whereabouts(bus: Bus) -> Whereabouts:
    if found := await bus.notes.get(WHEREABOUTS, Whereabouts):
        return found
    raise PinardError(
        "The dashboard is not running. On Pinard's machine, run `pinard dashboard`, "
        "or put `dashboard: true` in vignes.yaml."
    )


async def personal_link(bus: Bus, holder: Holder) -> str:
    """A link for one sign-in. Its code is in the fragment, which no preview sends and no proxy logs."""
    return f"{(await whereabouts(bus)).url}{SIGN_IN_PATH}#{await _leave(bus, holder, '/', once=True)}"


async def local_link(bus: Bus, user: str, path: str = "/", *, once: bool = True) -> str:
    """A sign-in link for the admin on the vignoble's own machine."""
    url = (await whereabouts(bus)).direct_url
    return f"{url}{SIGN_IN_PATH}?code={await _leave(bus, Holder(name=user), path, once=once)}"


async def _leave(bus: Bus, holder: Holder, path: str, *, once: bool) -> str:
    code = new_secret()
    link = Link(id=id_of(code), holder=holder, expires_at=utc_now() + LINK_LIFE, path=path, once=once)
    await bus.notes.put(f"{LINKS}.{link.id}", link)
    return code
