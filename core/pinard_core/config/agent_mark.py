"""Marks the processes that run an agent's code, so that `pinard` does not take them for the admin.

The mark is a resource limit, set so high that it limits nothing. Unlike a variable or a parent, it outlasts
`env -i`, a login shell, `setsid` and a double fork. Its value names one vignoble, so an agent can still run
another, as Pinard's own tests do.
"""

import resource
from collections.abc import Mapping, Sequence

from pinard_core.model.errors import Refused
from pinard_core.model.names import digest

# In the environment of a command that is to be marked, it holds the mark.
VARIABLE = "PINARD_AGENT_MARK"
REFUSAL = (
    "Refused: an agent, a test or a set-up command cannot act as Pinard's admin. "
    "An agent has only `pinard report`. To have something decided, ask a person."
)

# By `ulimit`'s option. A hard limit cannot be raised, so a vignoble inside another takes the next.
_LIMITS = {"-m": resource.RLIMIT_RSS, "-f": resource.RLIMIT_FSIZE}
# Shells count in either.
_UNITS = (1024, 512)
_DIGITS = 10
_PREFIX = 0x1A7 << 4 * _DIGITS


def mark_of(identity: str) -> int:
    return _PREFIX + int(digest(identity, _DIGITS), 16)


def carried() -> set[int]:
    """The marks that this process has inherited."""
    values = (resource.getrlimit(limit)[1] // unit for limit in _LIMITS.values() for unit in _UNITS)
    return {value for value in values if 0 <= value - _PREFIX < 16**_DIGITS}


def refuse(mark: int) -> None:
    if mark in carried():
        raise Refused(REFUSAL)


def take(env: Mapping[str, str]) -> None:
    """Mark this process, and so all that it starts."""
    if option := _free_limit(env):
        resource.setrlimit(_LIMITS[option], (int(env[VARIABLE]) * _UNITS[0],) * 2)


def marked(argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The command line that runs `argv` with the mark."""
    if not (option := _free_limit(env)):
        return list(argv)
    return ["/bin/sh", "-c", f'ulimit {option} {int(env[VARIABLE])} && exec "$@"', "sh", *argv]


def _free_limit(env: Mapping[str, str]) -> str:
    """The option of a limit to mark with. Empty if there is no mark, or the user has set each limit."""
    unused = (resource.RLIM_INFINITY,) * 2
    free = (option for option, limit in _LIMITS.items() if resource.getrlimit(limit) == unused)
    return next(free, "") if VARIABLE in env else ""
