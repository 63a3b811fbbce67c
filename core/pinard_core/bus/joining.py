"""A machine's side of enrolment: trading a code for a credential, keeping it, and connecting with it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from pydantic import ValidationError

from pinard_core.bus import remote_proxy
from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Access, Code
from pinard_core.bus.client import Bus
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, Refused, UsageError
from pinard_core.model.record import Record, utc_now
from pinard_core.model.remote.enrolment import EXPIRED, NEW_CODE, SHUT_OUT, Holder, Join, Welcome
from pinard_core.system.files import write_through

_JOIN_SECONDS = 15


class Credential(Record):
    holder: Holder
    principal: str
    access: Access


def credential(vignoble: Vignoble) -> Credential:
    try:
        return Credential.model_validate_json(vignoble.credential_file.read_bytes())
    except ValidationError:
        raise ConfigError(f"{vignoble.credential_file} is damaged. Remove it. {NEW_CODE}") from None


async def join(code: Code, vignoble: Vignoble) -> Credential:
    """Join as a laptop. All that can fail on this machine is tried first, so as not to cost the code."""
    if code.kind == "host":
        raise UsageError("That code is for a host. Use `pinard host join CODE`.")
    if vignoble.joined and (other := credential(vignoble).access.where) != code.access.where:
        raise Refused(
            f"This laptop has joined another vignoble named {vignoble.name}, at {other}. "
            f"To leave that one, remove {vignoble.root}."
        )
    vignoble.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    joined = await redeem(code)
    write_through(vignoble.credential_file, joined.encode())
    return joined


async def redeem(code: Code) -> Credential:
    if utc_now() >= code.expires_at:
        raise Refused(EXPIRED)
    key = jwt.Key(jwt.new_seed(jwt.USER))
    async with contextlib.AsyncExitStack() as stack:
        try:
            bus = await stack.enter_async_context(connect(code.access, code.vignoble))
        except Refused:
            # By the server's clock.
            raise Refused(EXPIRED) from None
        answer = await bus.ask_daemon(remote_proxy.JOIN, Join(key=key.public), _JOIN_SECONDS)
    welcome = Welcome.model_validate_json(answer)
    access = code.access.but(
        jwt=welcome.jwt,
        seed=key.seed,
        reply_prefix=welcome.reply_prefix,
        gate=welcome.gate or bus.subjects.gate(welcome.principal),
    )
    return Credential(holder=welcome.holder, principal=welcome.principal, access=access)


@contextlib.asynccontextmanager
async def connect(access: Access, vignoble: str, *, patient: bool = False) -> AsyncIterator[Bus]:
    """Connect. Once the server refuses the credential, the block ends with `Refused`, whatever it awaits."""
    async with Bus.connect(access, vignoble, "laptop", patient=patient) as bus:
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                bus.connection.on_shut_out = lambda: None if deadline.expired() else deadline.reschedule(0)
                yield bus
        except TimeoutError:
            if deadline.expired():
                raise Refused(SHUT_OUT) from None
            raise
        finally:
            bus.connection.on_shut_out = lambda: None
