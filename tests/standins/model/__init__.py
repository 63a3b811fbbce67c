"""A scripted model server, for running real agents with no real model.

    hold = Hold()
    model.when("fix it", bash("make test"), ["Thinking", hold, " and done"])
    ...
    await hold.reached()
    hold.release()
    assert "1 passed" in model.requests[-1].texts("tool")[-1]

`script.py` knows no wire format. Each format is a module that reads a request and writes a reply.
`tools.py` turns `bash` and `write` into calls of whichever tools the request lists.
"""

from tests.standins.model.script import INPUT_TOKENS, OUTPUT_TOKENS, UNSCRIPTED, Call, Conversation, Hold
from tests.standins.model.server import Model
from tests.standins.model.tools import bash, write

__all__ = [
    "INPUT_TOKENS",
    "OUTPUT_TOKENS",
    "UNSCRIPTED",
    "Call",
    "Conversation",
    "Hold",
    "Model",
    "bash",
    "write",
]
