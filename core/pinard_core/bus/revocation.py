"""Has the vignoble's own server turn keys away, now and after any restart."""

import json

from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus
from pinard_core.bus.server.settings import OwnServer, account_claims
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import Unavailable

_SECONDS = 5


async def turn_away(vignoble: Vignoble, keys: set[str]) -> None:
    """Exactly these keys. The server closes their connections before it answers."""
    server = OwnServer(vignoble)
    server.save_revoked(keys)
    settings = server.settings()
    assert settings, "the daemon is connected to that server"
    system, user = jwt.Key(settings.system), jwt.Key(jwt.new_seed(jwt.USER))
    token = jwt.user_jwt(system, system.public, user.public, "revocation", {})
    subject = f"$SYS.REQ.ACCOUNT.{jwt.Key(settings.account).public}.CLAIMS.UPDATE"
    async with Bus.connect(
        Access(url=settings.url, jwt=token, seed=user.seed), vignoble.name, "revoke"
    ) as bus:
        reply = await bus.connection.request(subject, account_claims(settings, keys).encode(), _SECONDS)
    if (answer := json.loads(reply.data)).get("data", {}).get("message") != "jwt updated":
        raise Unavailable(
            f"The bus did not take the revoked keys: {answer.get('error') or answer.get('data')}."
        )
