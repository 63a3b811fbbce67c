"""A worker's pane, as others watch it and type into it."""

from pinard_core.model.record import Record
from pinard_core.model.steering import Deed

HINT = "Type a message, `btw QUESTION` or `stop`."
RECENT_CHARACTERS = 100_000
# How long a worker holds a request for output when it has none.
QUIET_SECONDS = 20


class Place(Record):
    """How far a viewer has read."""

    # Differs for each worker that a session has.
    worker: str = ""
    characters: int = 0


class Printed(Record):
    text: str = ""
    upto: Place
    # Some output before this is no longer kept.
    skipped: bool = False

    def then(self, text: str) -> "Printed":
        upto = self.upto.but(characters=self.upto.characters + len(text))
        return Printed(text=(self.text + text)[-RECENT_CHARACTERS:], upto=upto)

    def since(self, place: Place) -> "Printed":
        unseen = self.upto.characters - (place.characters if place.worker == self.upto.worker else 0)
        return self.but(text=self.text[-unseen:] if unseen > 0 else "", skipped=unseen > len(self.text))


def meaning(line: str) -> tuple[Deed, str]:
    """Of a typed line."""
    word, _, rest = line.partition(" ")
    if line.lower() == "stop":
        return "interrupt", ""
    if word.lower().rstrip(",:") == "btw" and rest.strip():
        return "btw", rest.strip()
    return "send", line
