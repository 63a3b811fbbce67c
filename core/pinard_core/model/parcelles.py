"""A parcelle as surfaces see it, and where it meets a channel."""

from collections import Counter
from collections.abc import Iterable, Mapping

from pinard_core.model.errors import ConfigError, Refused
from pinard_core.model.record import Record
from pinard_core.model.sessions import Origin, Session

CUVEE = "cuvee/"


class Profile(Record):
    """What its file says. One with no file has the defaults."""

    archived: bool = False
    target: str = ""
    project: str = ""
    # By platform.
    channels: dict[str, str] = {}
    # What is wrong with the file. The rest is then what it last said.
    mistake: str = ""


class Row(Profile):
    name: str
    # Its live workers.
    sessions: int

    @property
    def status(self) -> str:
        return "broken" if self.mistake else "archived" if self.archived else "active"

    @property
    def places(self) -> str:
        return ", ".join(f"{platform}:{channel}" for platform, channel in self.channels.items())


def rows(profiles: Mapping[str, Profile], sessions: Iterable[Session]) -> list[Row]:
    """Every parcelle that has a file or a live worker, the archived ones last."""
    counts = Counter(one.parcelle for one in sessions if one.post == "worker" and not one.ended)
    names = {*profiles, *counts}
    found = (Row(name=name, sessions=counts[name], **dict(profiles.get(name, Profile()))) for name in names)
    return sorted(found, key=lambda row: (row.archived, row.name.lower()))


def bound_to(profiles: Mapping[str, Profile], place: Origin) -> str:
    """The active parcelle that has that channel, or ""."""
    names = [
        name
        for name, profile in profiles.items()
        if not profile.archived and profile.channels.get(place.surface) == place.channel != ""
    ]
    if len(names) > 1:
        raise ConfigError(f"{' and '.join(names)} have the same channel. Type: parcelle unbind {names[-1]}")
    return names[0] if names else ""


def require_active(name: str, *, archived: bool) -> None:
    if archived:
        raise Refused(f"The workstream {name} is archived. Name another, or type: parcelle reopen {name}")
