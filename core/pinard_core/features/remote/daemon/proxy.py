"""Serves enrolled machines, which can reach nothing on the bus but this."""

import contextlib
import re
import secrets
import time

from pinard_core.bus import permissions, remote_proxy
from pinard_core.bus.connection import Msg, OverRate
from pinard_core.bus.steering import steer
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.queries import Queries
from pinard_core.daemon.sight import StoreView
from pinard_core.features.remote.daemon import hosts
from pinard_core.features.remote.daemon.privacy_filter import PrivacyFilter
from pinard_core.model.commands import LOCAL, Result
from pinard_core.model.errors import PinardError, Refused, Unavailable
from pinard_core.model.limits import RateLimit
from pinard_core.model.messages import Steer
from pinard_core.model.privacy import require_sight
from pinard_core.model.remote.enrolment import (
    SHUT_OUT,
    Enrolment,
    Holder,
    Invitation,
    Join,
    Welcome,
    holder_of,
    redeem,
)

_PRINCIPAL = re.compile(r"[a-z]+-[0-9a-f]{16}")
_GET_SECONDS = 5


class RemoteProxy:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._names = daemon.bus.subjects
        self._connection = daemon.bus.connection
        self._rate = RateLimit()
        self._queries = Queries(daemon)

    async def serve_forever(self) -> None:
        """Each request has a task of its own, so a long side question holds up nothing."""
        await self._connection.serve(self._names.gate("*") + ".>", self._serve)

    async def _serve(self, message: Msg) -> None:
        principal, wanted = message.subject.split(".", 4)[3:]
        own_replies = permissions.for_guest(self._names, principal).reply_prefix + "."
        if not _PRINCIPAL.fullmatch(principal) or not message.reply.startswith(own_replies):
            return
        if wanted in (remote_proxy.JOIN, remote_proxy.STEER):
            result = await self._answer(principal, wanted, message.data)
            await self._connection.announce(message.reply, result.encode())
        elif (verb := wanted.removeprefix(self._names.query(principal, ""))) != wanted:
            result = await self._queries.answer(principal, verb, message.data)
            await self._connection.announce(message.reply, result.encode())
        else:
            await self._pass_on(principal, wanted, message)

    def _holder(self, principal: str) -> Holder:
        holder = holder_of(self._daemon.store.get(Enrolment, principal))
        if holder.kind != "laptop" or holder.name not in self._daemon.config.people:
            raise Refused(SHUT_OUT)
        return holder

    def _count(self, principal: str) -> None:
        try:
            self._rate.count(principal, time.monotonic())
        except Refused as error:
            raise OverRate(str(error)) from None

    async def _pass_on(self, principal: str, subject: str, message: Msg) -> None:
        try:
            self._holder(principal)
            passage = remote_proxy.passage(
                self._names, principal, subject, message.data, secrets.token_hex(8)
            )
            if passage.counted:
                self._count(principal)
            with contextlib.suppress(Unavailable):
                await self._carry(principal, passage, message.reply)
        except Refused as error:
            await self._connection.announce(message.reply, remote_proxy.refusal(error))

    async def _carry(self, principal: str, passage: remote_proxy.Passage, reply: str) -> None:
        if not passage.reads:
            await self._connection.pass_on(passage.subject, passage.data, reply)
            return
        privacy = PrivacyFilter(self._daemon, self._holder(principal))

        def shown(subject: str, data: bytes) -> bytes:
            # It may have been revoked while the read waited.
            self._holder(principal)
            return privacy.shown(subject, data)

        if passage.reads == "pull":
            batch = remote_proxy.parsed(remote_proxy.Pull, passage.data).batch
            await self._connection.relay_pull(passage.subject, passage.data, batch, reply, shown)
        else:
            answer = await self._connection.request(passage.subject, passage.data, _GET_SECONDS)
            await self._connection.announce(reply, remote_proxy.filtered_get(answer.data, shown))

    async def _answer(self, principal: str, wanted: str, data: bytes) -> Result:
        try:
            self._count(principal)
            if wanted == remote_proxy.JOIN:
                return Result(text=self._admit(principal, remote_proxy.parsed(Join, data)).model_dump_json())
            return Result(text=await self._relay(principal, remote_proxy.parsed(Steer, data)))
        except PinardError as error:
            return Result.of(error)

    def _admit(self, principal: str, join: Join) -> Welcome:
        with self._daemon.store.change() as change:
            invitation, enrolment = redeem(change.get(Invitation, principal), join.key, change.now)
            if change.get(Enrolment, enrolment.id):
                raise Refused("That key has joined before.")
            holder, grant = enrolment.holder, permissions.for_guest(self._names, enrolment.id)
            own_gate = ""
            if holder.kind == "host":
                grant = permissions.for_host(self._names, enrolment.id)
                own_gate = self._names.host(enrolment.id)
                hosts.admit(change, enrolment)
            token = self._daemon.keyring.vouch(enrolment.key, grant)
            change.save(invitation)
            change.save(enrolment)
            change.audit(holder.name, holder.kind, "join", enrolment.id)
        return Welcome(
            holder=holder, principal=enrolment.id, jwt=token, reply_prefix=grant.reply_prefix, gate=own_gate
        )

    async def _relay(self, principal: str, request: Steer) -> str:
        actor = self._holder(principal).actor(self._daemon.config.directory(), request.speaker)
        session = self._daemon.store.session_named(request.session)
        require_sight(StoreView(self._daemon), actor, session)
        # Its ids are kept apart, or it could have another's message dropped as a repeat.
        own = request.but(id=f"{principal}:{request.id}", session=session.id)
        # The role is the actor's. `local` only vouches for the name in the audit trail.
        answer = await steer(self._daemon.bus, LOCAL, actor, own)
        # It may have been revoked while the agent thought.
        self._holder(principal)
        return answer
