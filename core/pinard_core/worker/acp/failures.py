"""Telling from an agent's error what would mend it. ACP has a code only for a missing sign-in."""

import re

from pinard_core.agent_side.bridges.wire import AUTH_REQUIRED
from pinard_core.worker.acp.rpc import RpcError

_CONTEXT_FULL = re.compile(
    r"(prompt|input) is too long|context[ _]?(length|window|limit)|input token count.*exceeds", re.IGNORECASE
)
# The status alone, and not the end of a number or an id.
_SIGNED_OUT = re.compile(r"(?<![\w.,/-])401(?![.,-]?\w)|authentication_error|invalid_api_key", re.IGNORECASE)


def is_context_full(error: RpcError) -> bool:
    return bool(_CONTEXT_FULL.search(str(error)))


def is_signed_out(error: RpcError) -> bool:
    """Whether the provider refused the agent's sign-in, which a running agent does not read again."""
    return error.code == AUTH_REQUIRED or bool(_SIGNED_OUT.search(str(error)) and not is_context_full(error))
