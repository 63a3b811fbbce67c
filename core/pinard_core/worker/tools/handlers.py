"""What each of the agent's tools does in the worker. Those that it does not know go to the daemon."""

from functools import partial

from pinard_core.agent_side.tools import Arguments, Notify, Progress, Tools
from pinard_core.bus.client import Bus
from pinard_core.model.commands import Result
from pinard_core.model.events import AgentNotified, AgentProgress
from pinard_core.model.messages import ToolUse
from pinard_core.model.sessions import Address
from pinard_core.worker.session.journal import Journal
from pinard_core.worker.session.outbox import Outbox
from pinard_core.worker.tools.tool_socket import Caller, Handler


def handlers(
    tools: Tools, bus: Bus, address: Address, journal: Journal, outbox: Outbox, given: dict[str, Handler]
) -> dict[str, Handler]:
    """`given` has those that other parts of the worker answer."""

    async def progress(report: Progress, caller: Caller) -> None:
        outbox.emit(AgentProgress(text=" ".join(report.text.split())))
        await caller.answer(Result(text="Noted."))

    async def notify(news: Notify, caller: Caller) -> None:
        outbox.emit(AgentNotified(text=news.text, priority=news.priority))
        await caller.answer(Result(text="Queued."))

    async def pass_on(tool: str, arguments: Arguments, caller: Caller) -> None:
        turn = (message := journal.memory.in_hand) and message.but(message="")
        use = ToolUse(tool=tool, arguments=arguments.model_dump(mode="json"), turn=turn)
        await caller.answer(await bus.call_daemon(address, use))

    own: dict[str, Handler] = {"progress": progress, "notify": notify, **given}
    return {name: own.get(name) or partial(pass_on, name) for name in tools}
