import asyncio
import secrets
import sys
from datetime import timedelta

import pytest

from pinard_core.bus import joining
from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Code
from pinard_core.bus.credentials import Keyring
from pinard_core.config.servers import Listen
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.record import utc_now
from pinard_core.model.remote.enrolment import Invite
from tests.support.configured_nats import free_port
from tests.support.site import Ran

PEOPLE = {"dev": {"role": "operator"}, "guest": {"role": "viewer"}, "boss": {"role": "admin"}}


class Office:
    """A site that listens on loopback, and laptops that share no file with it."""

    def __init__(self, site):
        self.site = site
        self.address = f"127.0.0.1:{free_port()}"

    async def up(self, **config):
        await self.site.up(**{"listen": self.address, "people": PEOPLE} | config)

    async def code(self, person, life=timedelta(hours=1)):
        """`life` is what the daemon is told. The code itself claims an hour."""
        key, later = jwt.Key(jwt.new_seed(jwt.USER)), utc_now() + timedelta(hours=1)
        listen = Listen.model_validate(self.site.config["listen"])
        access = Keyring(self.site.vignoble).invitation(listen, key, later)
        await self.site.command(Invite, person=person, key=key.public, expires_at=utc_now() + life)
        return Code(vignoble="test", access=access, expires_at=later)

    async def join(self, code):
        laptop = Vignoble(self.site.folder / secrets.token_hex(4) / "vignoble-test")
        await joining.join(code, laptop)
        return laptop

    async def laptop(self, person):
        return await self.join(await self.code(person))

    async def typed(self, *words, status=0):
        """The real command line, in a home of its own."""
        home = self.site.folder / "laptop-home"
        home.mkdir(exist_ok=True)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "pinard_core", *words),
            cwd=home,
            env={"PATH": self.site.env["PATH"], "HOME": str(home), "LOGNAME": "boss"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        ran = Ran(process.returncode, out.decode(), err.decode())
        assert ran.status == status, ran
        assert "Traceback" not in ran.err, ran
        return ran


@pytest.fixture
def office(site):
    return Office(site)
