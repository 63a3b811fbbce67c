"""What a running turn has put out so far. Its worker keeps that, for whoever starts to watch in mid-turn."""

import contextlib

from pydantic import ValidationError

from pinard_core.bus.client import Bus
from pinard_core.model.errors import Unavailable
from pinard_core.model.messages import Output
from pinard_core.model.record import Record
from pinard_core.model.sessions import Address
from pinard_core.model.text import tail

KEPT_CHARACTERS = 20_000
_KEPT_PIECES = 100
# On the pane's subject, in the place of a request for the pane's text.
REQUEST = b'{"turn_output":true}'
_SECONDS = 3


class TurnOutput(Record):
    # The id of the message that started the turn.
    turn: str
    plan: str = ""
    # Stretches of the agent's words, and the tool calls between them.
    pieces: tuple[Output, ...] = ()
    # How many pieces came before those.
    dropped: int = 0

    def then(self, output: Output) -> "TurnOutput":
        if output.kind == "plan":
            return self.but(plan=output.text)
        pieces = list(self.pieces)
        before = pieces.pop().text if pieces and pieces[-1].kind == output.kind == "text" else ""
        pieces.append(output.but(text=tail(before + output.text, KEPT_CHARACTERS)))
        count = len(pieces)
        while len(pieces) > _KEPT_PIECES or sum(len(piece.text) for piece in pieces) > KEPT_CHARACTERS:
            del pieces[0]
        return self.but(pieces=tuple(pieces), dropped=self.dropped + count - len(pieces))


async def turn_output(bus: Bus, address: Address) -> TurnOutput | None:
    """The output of the session's latest turn. None if no worker answers."""
    with contextlib.suppress(Unavailable, ValidationError):
        answer = await bus.connection.request(bus.subjects.agent(address, "pane"), REQUEST, _SECONDS)
        return TurnOutput.model_validate_json(answer.data)
    return None
