"""Keeps an agent in the mode in which it asks. ACP lets it change that itself, and only say so afterwards."""

import asyncio
from collections.abc import Callable

from pinard_core.model.text import clip, printable
from pinard_core.worker.acp import choices
from pinard_core.worker.acp.agent import Agent
from pinard_core.worker.acp.rpc import Gone, RpcError
from pinard_core.worker.acp.updates import Update

# Wherever an agent has a mode of this name, it only reads in it.
PLAN_MODE = "plan"


class ModeKeeper:
    def __init__(self, agent: Agent, tell: Callable[[str], None], *, free: bool) -> None:
        """`free`: the agent may do anything unasked anyway."""
        self._agent, self._tell, self._free = agent, tell, free
        self._told: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    def hear(self, conversation: str, update: Update) -> None:
        mode = update.current_mode_id or choices.current_mode({"configOptions": update.config_options})
        if not mode or self._free or mode in (wanted := self._agent.mode_of(conversation), PLAN_MODE):
            return
        news = f"The agent changed its own mode to '{clip(printable(mode), 60)}'."
        if wanted in ("", PLAN_MODE):
            news += " It may now act without asking."
        else:
            news += f" Pinard is setting it back to '{wanted}', in which the agent started."
            self._tasks.add(task := asyncio.create_task(self._restore(conversation, wanted)))
            task.add_done_callback(self._tasks.discard)
        if mode not in self._told:
            self._told.add(mode)
            self._tell(news)

    async def _restore(self, conversation: str, mode: str) -> None:
        try:
            await self._agent.set_mode(conversation, mode)
        except (RpcError, Gone):
            self._agent.peer.abandon(f"would not go back to the mode '{mode}', so it was stopped")
