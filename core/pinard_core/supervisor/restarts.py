"""When to start a component again, and how to tell of its end."""

# The exit status by which a component says that a person must mend its settings.
MISCONFIGURED = 2
# A run of this length was no failure to start.
STEADY_SECONDS = 3

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 5
_MISCONFIGURED_PAUSE = 30


def pause(status: int | None, failures: int) -> float:
    """`failures` counts the short runs in a row before this one."""
    if status == MISCONFIGURED:
        return _MISCONFIGURED_PAUSE
    return min(_FIRST_PAUSE * 2.0 ** min(failures - 1, 16), _LONGEST_PAUSE) if failures else 0


def obituary(name: str, status: int | None, last_line: str) -> str:
    """With no status, it could not be started at all."""
    if status is None:
        return f"The {name} cannot be started: {last_line}"
    if status == MISCONFIGURED:
        return f"The {name} cannot run, and is tried every {_MISCONFIGURED_PAUSE} s: {last_line}"
    if status < 0:
        return f"The {name} was ended by signal {-status}. Starting it again."
    return f"The {name} exited with status {status}, and starts again. Its last line: {last_line or 'none'}"
