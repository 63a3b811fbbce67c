"""Queries, from each kind of principal."""

import pytest

from pinard_core.bus.credentials import connect
from pinard_core.client.identity import connect_as_user
from pinard_core.model.commands import BOT, LOCAL
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.roles import Speaker
from pinard_core.model.workspaces.diffs import Diff, DiffQuery
from tests.features.remote.laptops.conftest import office  # noqa: F401
from tests.support.site import SPEAKER


async def test_viewers_here_and_afar_get_a_diff_and_strangers_do_not(site, office):  # noqa: F811
    await office.up(people={"guest": {"role": "viewer", "slack": "U0000GUEST"}})
    id = await site.spawn("!commit a.txt hello")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, state="done")

    async def paths(bus, principal, speaker=SPEAKER, session=id[-6:]):
        diff = await bus.query(principal, DiffQuery(speaker=speaker, session=session), Diff)
        return [file.path for file in diff.files]

    assert await paths(site.bus, LOCAL) == ["a.txt"]
    with pytest.raises(UsageError, match="nothing-like-it"):
        await paths(site.bus, LOCAL, session="nothing-like-it")
    async with connect(site.vignoble, BOT) as bot:
        assert await paths(bot, BOT, Speaker(surface="slack", user="U0000GUEST")) == ["a.txt"]
        with pytest.raises(Refused, match="does not know you"):
            await paths(bot, BOT, Speaker(surface="slack", user="U0000OTHER"))
    async with connect_as_user(await office.laptop("guest")) as seat:
        assert await paths(seat.bus, seat.principal) == ["a.txt"]
    assert "diff" not in {entry["action"] for entry in site.audit()}
