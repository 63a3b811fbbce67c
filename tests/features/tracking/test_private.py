"""Who may give a task to a private session by naming its merge request."""

import pytest

from pinard_core.features.tracking.daemon.continuing import check_privacy
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import Refused
from pinard_core.model.roles import Actor, Role, Speaker
from pinard_core.model.sessions import Origin
from tests.support.records import a_session

PLACE = Origin(surface="slack", channel="G1")
SESSION = a_session(private=True, started_by="ana", origin=PLACE)


def give_task(surface, role, origin):
    speaker = Speaker(surface=surface, user="dev")
    command = Spawn(id="1", speaker=speaker, vigne="api", task="More", origin=origin)
    check_privacy(command, Actor(name="dev", role=role, speaker=speaker), SESSION, 7)


def test_a_laptop_cannot_claim_to_speak_from_its_place():
    give_task("slack", Role.OPERATOR, PLACE)
    with pytest.raises(Refused, match="started in private"):
        give_task("cli", Role.OPERATOR, PLACE)


def test_a_conductor_cannot_even_for_an_admin():
    give_task("cli", Role.ADMIN, Origin(surface="cli"))
    with pytest.raises(Refused, match="started in private"):
        give_task("conductor", Role.ADMIN, Origin(surface="conductor"))
