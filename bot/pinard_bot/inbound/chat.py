"""One platform, joined to the bus: what arrives is dispatched, and what happens is relayed."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from weakref import WeakValueDictionary

from pinard_bot.inbound.actions import Actions
from pinard_bot.inbound.dispatch import Dispatch
from pinard_bot.inbound.replies import Replies
from pinard_bot.inbound.suggestions import suggest
from pinard_bot.inbound.watching import Watching
from pinard_bot.model.platform import Incoming, Message, Platform, Shortcut
from pinard_bot.outbound.chat_state import ChatState
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.homes import Homes
from pinard_bot.outbound.poster import Poster
from pinard_bot.outbound.relay.feed import Feed
from pinard_bot.outbound.relay.roots import Roots
from pinard_bot.outbound.tasks import Tasks
from pinard_core.bus.client import Bus
from pinard_core.bus.problems import Problems
from pinard_core.bus.view import View
from pinard_core.model.cards import Card
from pinard_core.model.roles import Speaker
from pinard_core.model.text import Redactor, secrets_in
from pinard_core.system.service import retry_forever

_CONNECTION = "connection"


class ChatListener:
    """Takes what a platform's translator hears, and sends it to a thread's queue or to the dispatch."""

    def __init__(self, context: Context, roots: Roots) -> None:
        self._context = context
        self._roots = roots
        self._dispatch = Dispatch(context, Actions(context, roots))
        self._replies = Replies(context, self._dispatch)
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self.homes = Homes(context)
        self.watching = Watching(context)
        self.opened = asyncio.Event()
        roots.on_opened.append(self._replies.look)

    def received(self, incoming: Incoming) -> None:
        self.watching.received(incoming)
        if not self._take_reply(incoming):
            self._context.tasks.schedule(("arrival", incoming.id), partial(self._handle, incoming))

    def _take_reply(self, incoming: Incoming) -> bool:
        if isinstance(incoming, Message) and (thread := self._context.notes.thread_at(incoming.origin)):
            self._replies.received(thread, incoming)
            return True
        return False

    async def _handle(self, incoming: Incoming) -> None:
        if not isinstance(incoming, Message | Shortcut):
            await self._dispatch.handle(incoming)
            return
        # A message may start a session in its thread, and the next one there is then a reply to it.
        place = incoming.origin.channel, incoming.origin.thread or incoming.origin.message
        async with self._turns.setdefault(place, asyncio.Lock()):
            await self._handle_in_turn(incoming)

    async def _handle_in_turn(self, incoming: Message | Shortcut) -> None:
        # Someone can reply to a root before the platform has told us that it was posted.
        if isinstance(incoming, Message) and incoming.origin.thread and not incoming.from_bot:
            await asyncio.gather(*map(self._roots.refusal, self._roots.opening(incoming.origin.channel)))
        if not self._take_reply(incoming):
            await self._dispatch.handle(incoming)

    def connected(self) -> None:
        self._context.problems.clear(_CONNECTION)
        self._replies.catch_up()
        self.opened.set()

    def disconnected(self, problem: str) -> None:
        self._context.problems.note(_CONNECTION, problem)

    def limited(self, feature: str, problem: str) -> None:
        if problem:
            self._context.problems.note(feature, problem)
        else:
            self._context.problems.clear(feature)

    def at_home(self, speaker: Speaker, answer: Card | None = None) -> None:
        self.homes.opened(speaker.user, answer)

    async def suggest(self, speaker: Speaker, verb: str, argument: str, typed: str) -> Mapping[str, str]:
        return await suggest(self._context, speaker, verb, argument, typed)


async def converse(
    bus: Bus,
    view: View,
    platform: Platform,
    *,
    local: bool = False,
    ready: Callable[[], object] = lambda: None,
    secrets: Iterable[str] = (),
) -> None:
    """Serve a platform until its `run` ends. `secrets` are hidden, as are those among our variables."""
    tasks = Tasks()
    notes = ChatState(None if local else bus.notes, platform.name)
    problems = Problems(bus, platform.name)
    poster = Poster(platform, notes, tasks, problems, Redactor([*secrets, *secrets_in(os.environ)]))
    context = Context(bus, view, platform, notes, tasks, problems, poster, local)
    roots = Roots(context)
    await retry_forever(notes.load)
    feed = Feed(context, roots, await retry_forever(bus.newest_event))
    listener = ChatListener(context, roots)
    if not local:
        tasks.schedule("health", problems.report_forever)

    async def relay() -> None:
        await listener.opened.wait()
        async with feed.running():
            with listener.homes.following(), listener.watching.following():
                ready()
                await asyncio.Future()

    halves = [asyncio.create_task(platform.run(listener)), asyncio.create_task(relay())]
    try:
        for ended in (await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED))[0]:
            ended.result()
    finally:
        for task in halves:
            task.cancel()
        await asyncio.wait(halves)
        await tasks.close()
