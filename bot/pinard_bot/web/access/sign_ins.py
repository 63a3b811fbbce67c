"""The browsers that are signed in. They are noted on the bus, so they outlast a restart."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pinard_bot.web.inbox import Inbox
from pinard_core.bus.client import Bus
from pinard_core.bus.sign_in import LINKS, SIGN_IN_LIFE, SIGN_INS, Holder, Link, Pass, id_of, new_secret
from pinard_core.bus.view import View
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import BOT, LOCAL, Audit
from pinard_core.model.errors import Unavailable
from pinard_core.model.record import Stored, utc_now
from pinard_core.model.roles import Actor, Directory, Speaker
from pinard_core.system.service import woken

# Past this, a person's oldest browser is signed out.
BROWSERS_EACH = 20
_TIDY_SECONDS = 600


def principal_of(holder: Holder) -> str:
    return BOT if holder.account else LOCAL


def cookie_of(key: str) -> str:
    """The cookie that goes with a sign-in's key. It is a hash, so a stolen cookie does not give the key."""
    return id_of(key)


class SignIns:
    def __init__(self, buses: dict[str, Bus], view: View) -> None:
        self._buses = buses
        self._notes = buses[LOCAL].notes
        self._view = view
        self._passes: dict[str, Pass] = {}
        # Those that have ended, until the bus has forgotten them too.
        self._ended: set[str] = set()
        # A link is redeemed once, and the bus refuses a second removal of a note.
        self._removing = asyncio.Lock()
        self._changed = asyncio.Event()

    async def load(self) -> None:
        self._passes = {found.id: found for found in await self._notes.records(f"{SIGN_INS}.*", Pass)}
        self._view.listeners.append(self._notice)

    def current(self, id: str) -> Pass | None:
        found = self._passes.get(id)
        return found if found and found.holds(self._view.directory, utc_now()) else None

    async def redeem(self, code: str) -> tuple[str, Link] | None:
        """A new sign-in's key, and the link that it was given for."""
        key = f"{LINKS}.{id_of(code)}"
        if not await self._notes.get(key, Link):
            return None
        # Only real codes queue here, so guesses hold nobody up.
        async with self._removing:
            link = await self._notes.get(key, Link)
            if not link or not link.holds(self._view.directory, utc_now()):
                return None
            if link.once:
                await self._notes.remove(key)
        secret = new_secret()
        entered = Pass(id=id_of(cookie_of(secret)), holder=link.holder, expires_at=utc_now() + SIGN_IN_LIFE)
        await self._notes.put(f"{SIGN_INS}.{entered.id}", entered)
        await self._audit(entered, "sign-in")
        self._passes[entered.id] = entered
        theirs = [found for found in self._passes.values() if found.holder == link.holder]
        for old in sorted(theirs, key=lambda found: found.expires_at)[:-BROWSERS_EACH]:
            self._end(old.id)
        return secret, link

    async def sign_out(self, leaving: Pass) -> None:
        self._end(leaving.id)
        await self._remove(f"{SIGN_INS}.{leaving.id}")
        await self._audit(leaving, "sign-out")

    async def tidy_forever(self, close_pages: Callable[[], Awaitable[None]]) -> None:
        while True:
            self._end_lapsed()
            await close_pages()
            with contextlib.suppress(Unavailable):
                await self._forget()
            left = [(found.expires_at - utc_now()).total_seconds() for found in self._passes.values()]
            await woken(self._changed, min([_TIDY_SECONDS, *left]))

    def _notice(self, record: Stored) -> None:
        if isinstance(record, Directory):
            # For good: adding the person again must not bring a lost laptop back.
            self._end_lapsed()
            self._changed.set()

    def _end_lapsed(self) -> None:
        for id in [id for id in self._passes if not self.current(id)]:
            self._end(id)

    def _end(self, id: str) -> None:
        self._passes.pop(id, None)
        self._ended.add(id)
        self._changed.set()

    async def _forget(self) -> None:
        for id in list(self._ended):
            await self._remove(f"{SIGN_INS}.{id}")
            self._ended.discard(id)
        for link in await self._notes.records(f"{LINKS}.*", Link):
            if not link.holds(self._view.directory, utc_now()):
                await self._remove(f"{LINKS}.{link.id}")

    async def _remove(self, key: str) -> None:
        async with self._removing:
            await self._notes.remove(key)

    async def _audit(self, about: Pass, action: str) -> None:
        principal = principal_of(about.holder)
        entry = Audit(id=f"{action}:{about.id[:16]}", speaker=about.holder.speaker, action=action, target="")
        await self._buses[principal].submit(principal, entry)


@dataclass(frozen=True)
class Visit:
    vignoble: Vignoble
    # With the credential of `principal`.
    bus: Bus
    view: View
    sign_in: Pass
    sign_ins: SignIns
    inbox: Inbox

    @property
    def principal(self) -> str:
        return principal_of(self.sign_in.holder)

    @property
    def speaker(self) -> Speaker:
        return self.sign_in.holder.speaker

    @property
    def actor(self) -> Actor:
        """The visitor's current identity and role. After sign-out they have no role."""
        actor = self.sign_in.holder.actor(self.view.directory)
        return actor if self.sign_ins.current(self.sign_in.id) else actor.but(role=None)
