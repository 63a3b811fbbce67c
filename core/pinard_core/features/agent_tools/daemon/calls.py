"""Answers workers' calls. A duty's `calls` say which tools it serves."""

import json
import time

from nats.aio.msg import Msg

from pinard_core.agent_side.conductor_tools import tools_for
from pinard_core.agent_side.tools import GIT_ACCESS
from pinard_core.bus.client import CALL_SECONDS, decode
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.queries import result_of, serve_requests
from pinard_core.features.conductors.daemon import tools as conductor_calls
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.limits import EVENT_CHARACTERS, RateLimit
from pinard_core.model.messages import ToolUse
from pinard_core.model.names import pick
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip
from pinard_core.plugins.protocols.scm import expires, fresh_git_env


class Calls:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._answerers = {name: call for duty in daemon.duties for name, call in duty.calls.items()}
        self._rate = RateLimit(what="calls")

    async def serve_forever(self) -> None:
        await serve_requests(self._daemon.bus, self._daemon.bus.subjects.agent(None, "call"), self._serve)

    async def _serve(self, message: Msg) -> Result:
        return await result_of(self._daemon, self._answer(message), CALL_SECONDS - 5)

    async def _answer(self, message: Msg) -> str:
        # The subject is the caller's identity: its credential can publish on no other.
        address = self._daemon.bus.subjects.address_in(message.subject)
        session = self._daemon.store.live(Session).get(address.session)
        if not session or session.ending:
            raise Refused("This session has ended.")
        self._rate.count(session.id, time.monotonic())
        if not (use := decode(ToolUse, message)):
            raise UsageError('A call is JSON: {"tool": "…", "arguments": {…}}.')
        if use.tool == GIT_ACCESS:
            return await self._git_access(session)
        return clip(self._daemon.redact(await self._use(session, use)), EVENT_CHARACTERS)

    async def _git_access(self, session: Session) -> str:
        """Only for a worker that was given a credential at its launch, and only one that expires."""
        scm = None if session.conducts or session.host else self._daemon.forges.scm(session.vigne)
        if not (scm and expires(scm, session.push_url)):
            raise Refused(
                "This session began with another credential for the forge. Run `pinard down` and `pinard up`."
            )
        return json.dumps(await fresh_git_env(scm, session.push_url))

    async def _use(self, session: Session, use: ToolUse) -> str:
        tools = tools_for(session.post)
        served = conductor_calls.WORK if session.conducts else self._answerers
        name = pick("tool", use.tool, tools.keys() & served.keys())
        arguments = tools[name].read(use.arguments)
        if session.conducts:
            return await conductor_calls.answer(self._daemon, session, use.but(tool=name), arguments)
        return await self._answerers[name](self._daemon, session, arguments)


DUTY = Duty(lambda daemon: Calls(daemon).serve_forever())
