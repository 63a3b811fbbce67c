"""What the tests of credentials share."""

import contextlib
import json
import logging

from pinard_core.bus.auth import jwt
from pinard_core.bus.server.settings import Settings, configuration
from tests.support.configured_nats import ConfiguredNats, free_port


async def denied(bus, caplog, publish=(), subscribe=()):
    """Those of the subjects that the server itself says it refused."""
    caplog.set_level(logging.INFO)
    client = bus.connection._nats
    for subject in publish:
        await client.publish(subject, b"{}")
    for subject in subscribe:
        await client.subscribe(subject)
    # The library writes a ping ahead of what it has buffered, so only the second follows all of it.
    await client.flush()
    await client.flush()
    said = caplog.text.lower()
    return [s for s in publish if f'violation for publish to "{s.lower()}"' in said] + [
        s for s in subscribe if f'violation for subscription to "{s.lower()}"' in said
    ]


@contextlib.asynccontextmanager
async def someone_elses_server(tmp_path, more=""):
    """Its account has a signing key, as `nsc` would set one up."""
    settings, signing = Settings(port=free_port()), jwt.Key(jwt.new_seed(jwt.ACCOUNT))
    operator, account = jwt.Key(settings.operator), jwt.Key(settings.account)
    limits = dict.fromkeys(("subs", "conn", "data", "payload", "mem_storage", "disk_storage"), -1)
    claims = {"type": "account", "limits": limits, "signing_keys": [signing.public]}
    text = configuration(settings)
    start = text.index(f'"{account.public}": ')
    text = (
        text[:start]
        + f'"{account.public}": {json.dumps(jwt._signed(operator, account.public, "team", claims))}\n}}'
    )
    async with ConfiguredNats.from_text(tmp_path, more + text):
        yield settings.url, account, signing
