"""What each turn used. Agents report some figures by the turn, and others as running totals."""

import logging
import re

from pinard_core.model.sessions import Usage
from pinard_core.worker.acp.agent import Agent
from pinard_core.worker.acp.rpc import Gone, Json, RpcError
from pinard_core.worker.acp.updates import Update

log = logging.getLogger(__name__)

_COMMAND_SECONDS = 3


def tokens_in(result: Json) -> int | None:
    """The tokens of the turn that ended with this result."""
    match result:
        case {"usage": {"totalTokens": int(count)}} | {"_meta": {"usage": {"totalTokens": int(count)}}}:
            return count
    return None


def growth(before: Usage, now: Usage) -> Usage:
    """How far the totals have risen. One that a crash took back adds nothing, lest a turn count twice."""
    return Usage(
        **{name: max(0, total - (getattr(before, name) or 0)) for name, total in now if total is not None}
    )


class Meter:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._tokens: int | None = None
        self._totals = Usage()
        # The running totals that turns have already been charged.
        self.counted = Usage()
        # The agent has said that much of its context is free.
        self.has_room = False

    def hear(self, update: Update) -> None:
        if isinstance(update.used, int) and isinstance(update.size, int):
            self.has_room = update.used < update.size / 2
        match update.cost:
            case {"amount": float(usd) | int(usd), "currency": "USD"}:
                self._totals = self._totals.but(usd=usd)

    def add(self, result: Json) -> None:
        if self._agent.profile.counts_tokens and (count := tokens_in(result)) is not None:
            self._tokens = (self._tokens or 0) + count

    async def ask(self, conversation: str) -> None:
        """Ask for the tokens of an agent that tells them only through a command. Call it between turns."""
        agent, profile = self._agent, self._agent.profile
        if not profile.usage_command:
            return
        try:
            _, said = await agent.prompt_aside(conversation, profile.usage_command, _COMMAND_SECONDS)
        except (RpcError, Gone) as error:
            log.warning("The agent did not tell its usage: %s", error)
            return
        if found := re.search(profile.usage_pattern, said):
            self._totals = self._totals.but(tokens=sum(map(int, found.groups())))

    def take(self) -> Usage:
        """What was used since the last call."""
        used = Usage(tokens=self._tokens).plus(growth(self.counted, self._totals))
        self.counted = self.counted.but(**self._totals.model_dump(exclude_none=True))
        self._tokens, self._totals = None, Usage()
        return used
