"""Sign-in links, left on the bus for the dashboard by whoever makes them."""

import secrets

from pinard_core.bus.client import Bus
from pinard_core.model.errors import PinardError
from pinard_core.model.names import digest
from pinard_core.model.record import utc_now
from pinard_core.model.sign_in import LINK_LIFE, Holder, Link, Whereabouts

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
    """The code is in the fragment, which a link preview never sends and a proxy never logs."""
    return f"{(await whereabouts(bus)).url}{SIGN_IN_PATH}#{await _leave(bus, holder, '/', once=True)}"


async def local_link(bus: Bus, user: str, path: str = "/", *, once: bool = True) -> str:
    """For the admin on the vignoble's own machine."""
    url = (await whereabouts(bus)).direct_url
    return f"{url}{SIGN_IN_PATH}?code={await _leave(bus, Holder(name=user), path, once=once)}"


async def _leave(bus: Bus, holder: Holder, path: str, *, once: bool) -> str:
    code = new_secret()
    link = Link(id=id_of(code), holder=holder, expires_at=utc_now() + LINK_LIFE, path=path, once=once)
    await bus.notes.put(f"{LINKS}.{link.id}", link)
    return code
