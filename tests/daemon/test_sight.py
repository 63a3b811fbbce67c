"""What the daemon looks up before it serves a laptop."""

from pinard_core.daemon.sight import session_names
from pinard_core.model.commands import Spawn
from pinard_core.model.limits import PREREQUISITES
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin


def test_no_more_names_are_looked_up_than_a_spawn_may_wait_for():
    names = [f"name {number}" for number in range(10_000)]
    speaker, origin = Speaker(surface="cli", user="guest"), Origin(surface="cli")
    spawn = Spawn(id="1", speaker=speaker, origin=origin, vigne="api", task="Wait", after=tuple(names))
    assert session_names(spawn) == names[:PREREQUISITES]
