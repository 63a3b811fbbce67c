"""Whoever leaves `people` loses their laptops and codes, for good."""

import asyncio

import pytest

from pinard_core.bus.view import View
from pinard_core.client.identity import connect_as_user
from pinard_core.client.public import PUBLIC
from pinard_core.features.people.model import ChangePerson
from pinard_core.model.errors import Refused
from pinard_core.model.roles import Role
from tests.features.remote.laptops.conftest import PEOPLE
from tests.support.site import PATIENCE, eventually

WITHOUT_DEV = {name: person for name, person in PEOPLE.items() if name != "dev"}


async def by_command(site):
    await site.command(ChangePerson, action="remove", name="dev")


async def in_the_file(site):
    site.configure(people=WITHOUT_DEV)


async def shut_out_for_good(office, site, laptop, unused):
    await site.command(ChangePerson, action="add", name="dev", new_role=Role.ADMIN)
    with pytest.raises(Refused, match="revoked"):
        async with connect_as_user(laptop) as seat:
            await View.load(seat.bus, *PUBLIC)
    with pytest.raises(Refused, match="withdrawn"):
        await office.join(unused)
    async with connect_as_user(await office.laptop("dev")) as seat:
        assert "dev" in (await View.load(seat.bus, *PUBLIC)).directory.people
    await eventually(lambda: ("revoke", "dev") in {(e["action"], e["target"]) for e in site.audit()})


@pytest.mark.parametrize("remove", [by_command, pytest.param(in_the_file, marks=pytest.mark.long)])
async def test_removing_a_person_cuts_off_their_laptop_and_no_other(office, site, remove):
    await office.up()
    laptop, unused = await office.laptop("dev"), await office.code("dev")
    async with connect_as_user(await office.laptop("guest")) as other:
        # It sends nothing, so only the server's closing of the connection can end this block.
        with pytest.raises(Refused, match="revoked"):
            async with connect_as_user(laptop), asyncio.timeout(PATIENCE):
                await remove(site)
                await asyncio.Future()
        assert "guest" in (await View.load(other.bus, *PUBLIC)).directory.people
    await shut_out_for_good(office, site, laptop, unused)


@pytest.mark.long
async def test_so_does_removing_them_while_pinard_is_stopped(office, site):
    await office.up()
    laptop, unused = await office.laptop("dev"), await office.code("dev")
    await site.stop()
    await office.up(people=WITHOUT_DEV)
    await shut_out_for_good(office, site, laptop, unused)
