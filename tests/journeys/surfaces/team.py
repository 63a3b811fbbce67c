"""The people, and a site that serves them on the stand-ins."""

import contextlib
import functools

from tests.support.site import PATIENCE

ROLES = {"lead": "approver", "operator": "operator", "viewer": "viewer"}
ACCOUNTS = {
    name: {"slack": f"U0{name.upper()}", "discord": str(800_000_000_000_000_000 + number)}
    for number, name in enumerate([*ROLES, "stranger"])
}
PEOPLE = {name: {"role": role, **ACCOUNTS[name]} for name, role in ROLES.items()}


@contextlib.asynccontextmanager
async def strictly(fake):
    async with fake:
        fake.until = functools.partial(fake.until, timeout=PATIENCE)
        yield fake
    assert fake.violations == []


async def start(site, *, slack=None, discord=None, env=None, **config):
    """`pinard up` with those platforms' tokens. It does not wait for them to connect."""
    fakes = {name: fake for name, fake in {"slack": slack, "discord": discord}.items() if fake}
    tokens = {name: value for fake in fakes.values() for name, value in fake.env.items()}
    chat = {name: {"channel": fake.channel} for name, fake in fakes.items()}
    await site.up(env=tokens | (env or {}), **{"people": PEOPLE, "chat": chat} | config)
