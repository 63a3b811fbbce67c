"""The daemon's records, from the bus or, while that is down, from the daemon's files."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from pinard_core.bus.view import View
from pinard_core.client.identity import connect_as_user
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.freeze.model import Freeze
from pinard_core.model.errors import Unavailable
from pinard_core.model.health import Health
from pinard_core.model.sessions import Session

if TYPE_CHECKING:
    from pinard_core.features.grants.model import Grant
    from pinard_core.model.asks import Ask
    from pinard_core.model.remote.hosts import Machine

S = TypeVar("S", bound="Session | Ask | Grant | Machine")


@dataclass(frozen=True)
class Reading(Generic[S]):
    # Oldest first.
    records: list[S]
    health: list[Health]
    freezes: list[Freeze]
    # Why the records come from the files, if they do.
    outage: str = ""


async def read(vignoble: Vignoble, kind: type[S], *, ended_too: bool = False) -> Reading[S]:
    try:
        async with connect_as_user(vignoble) as client:
            view = await View.load(client.bus, kind, Freeze)
            ended = await view.ended_records(kind) if ended_too else []
            records = _in_order([*view.live(kind).values(), *ended])
            return Reading(records, await client.bus.health(), [*view.live(Freeze).values()])
    except Unavailable as error:
        if vignoble.joined:
            raise
        from pinard_core.client.records import saved_records as saved

        ended = saved(vignoble, kind, ended=True) if ended_too else []
        records = _in_order([*saved(vignoble, kind), *ended])
        return Reading(records, [], saved(vignoble, Freeze), f"{error} This is what the daemon last saved.")


def _in_order(records: list[S]) -> list[S]:
    # A record that ends between the two reads comes twice, and the later one is right.
    newest = {record.id: record for record in records if not record.hides(record.id)}
    return sorted(newest.values(), key=lambda record: (record.created_at, record.id))
