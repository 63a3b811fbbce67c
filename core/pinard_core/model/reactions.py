"""What the merge-request rules need of the `reactions` table."""

from typing import NamedTuple


class Reaction(NamedTuple):
    # `agent`, `notify` or `merge`.
    action: str = "agent"
    message: str = ""
    # How often it goes to the agent before a person is asked. None: the event's own rule.
    retries: int | None = None
