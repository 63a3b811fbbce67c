"""Someone who plays scripts in chat. They see only what it shows, and try again when nothing happens."""

import asyncio
import contextlib
import copy
import itertools
import re
import time
from collections.abc import Awaitable, Callable, Hashable

from benchmarks.campaign.chats import ASK, NOT_ACKNOWLEDGED, Message, text_of
from benchmarks.campaign.plan import Script
from benchmarks.campaign.stage import Stage
from benchmarks.campaign.starts import Starts

MERGE = "Approve and merge"
SESSION = re.compile(r"\w+--\w+-\w+")
_ANSWER = re.compile(r"(<@\w+>\n)?Finished ")
_ENDED = re.compile(r"^(Killed|Merged|Done) · ", re.MULTILINE)
_LOOK_SECONDS = 0.1
_RETRY_SECONDS = 3
_UNANSWERED_SECONDS = 8
_MOST_SPAWNS = 100


class Stall(Exception):
    """Pinard never did what someone was waiting for."""


def has_ended(root: Message) -> bool:
    # A merged session lives on until its branch's pipeline is known, and says how to steer it till then.
    return bool(_ENDED.search(text_of(root))) and "Reply in the thread" not in text_of(root)


class Person:
    """`lead` approves. `second` is a colleague who races them to each button."""

    def __init__(
        self, stage: Stage, starts: Starts, number: int, is_overdue: Callable[[float], bool]
    ) -> None:
        self._stage, self._chat, self._starts = stage, stage.chat, starts
        self._lead, self._second = f"lead{number}", f"second{number}"
        self._is_overdue = is_overdue
        self._tried: dict[Hashable, float] = {}
        self._gestures: set[asyncio.Task[object]] = set()
        self._turns = itertools.count(number)
        self._orders: list[str] = []
        self.waiting = False
        self.way = "command"
        self.mended: dict[Hashable, str] = {}

    async def play(self, script: Script) -> None:
        self.way = script.way
        self._take_up(await self._spawn(script))
        for burst in script.bursts:
            for deed in burst:
                await self._reply(deed)
            await self._until(self._answered, "answers")
        if script.ending == "restore":
            await self._kill()
            await self._reply("commit")
            await self._until(self._answered, "an answer after a restore")
        await (self._kill() if script.ending in ("kill", "restore") else self._merge(script.ending))

    async def tidy(self, root: Message) -> None:
        """For a session whose spawn was given up on, and came late."""
        self._take_up(root)
        await self._until(self._answered, "a late session's answer")
        await self._kill()

    def _take_up(self, root: Message) -> None:
        self._root, self._session = root, "".join(SESSION.findall(str(root.controls()))[:1])
        self._orders = re.findall(r"order (\S+)", text_of(root))[:1]

    async def _spawn(self, script: Script) -> Message:
        for attempt in range(_MOST_SPAWNS):
            name = f"{script.name}t{attempt}"
            await self._wait(lambda: self._chat.fake.open_sockets, f"{name}: waited in vain for the bot")
            await self._starts.make(self._lead, name, script)
            if found := await self._thread(name):
                return found
            await asyncio.sleep(_RETRY_SECONDS / 3)
        raise Stall(f"{script.name}: no spawn was accepted")

    async def _thread(self, name: str) -> Message | None:
        starts, enough = self._starts, time.monotonic() + _UNANSWERED_SECONDS

        def settled() -> bool:
            if found := self._chat.sessions(name):
                return self._chat.is_open(found[0])
            return not starts.is_accepted(name) and bool(starts.answers(name) or time.monotonic() > enough)

        await self._wait(settled, f"{name} ({self.way}): waited in vain for a thread", self._revive)
        if not (found := self._chat.sessions(name)):
            self.mended[name] = f"Spawned again. {next(iter(starts.answers(name)), 'There was no answer.')}"
        return next(iter(found), None)

    async def _revive(self) -> None:
        """A conductor that faults have killed too often waits for a click, outside any session's thread."""
        for post in self._chat.fake.posts() if self.way == "conductors" else ():
            if ASK.search(text_of(post)) and "Retry" in post.buttons:
                self._press(post, "Retry", "Retry")

    async def _wait(
        self,
        reached: Callable[[], object],
        stall: str,
        meanwhile: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        since, self.waiting = time.monotonic(), True
        while not reached():
            if self._is_overdue(since):
                raise Stall(stall)
            if meanwhile:
                await meanwhile()
            await asyncio.sleep(_LOOK_SECONDS)
        self.waiting = False

    async def _reply(self, deed: str) -> None:
        self._orders.append(order := f"{self._orders[0][:-2]}-{len(self._orders)}")
        user = self._chat.account(self._lead)
        message = await self._chat.fake.say(user, f"order {order} {deed}", thread=self._root)
        if next(self._turns) % 4 == 0:
            self._make(self._chat.repeat(message))

    def _posts(self) -> list[Message]:
        return self._chat.posts(self._root)

    def _answered(self) -> bool:
        said = "\n".join(text for text in map(text_of, self._posts()) if _ANSWER.match(text))
        return all(f"Finished {order} " in said for order in self._orders)

    def _cards(self, button: str) -> list[Message]:
        return [post for post in self._posts() if ASK.search(text_of(post)) and button in post.buttons]

    async def _kill(self) -> None:
        def kill() -> bool:
            if not (ended := has_ended(self._root)):
                self._command("kill")
            return ended

        await self._until(kill, "its end")

    async def _merge(self, ending: str) -> None:
        def approve() -> bool:
            for card in self._cards(MERGE):
                self._press(card, MERGE, MERGE)
            restored = (self._session, "restore") in self._tried and "\nMerged · " in text_of(self._root)
            # Restored for an answer that was only late, it has nothing more to merge, and would stay.
            if restored and self._answered() and not has_ended(self._root):
                self._command("kill")
            return has_ended(self._root) and self._answered()

        await self._until(lambda: self._cards(MERGE), "a card to merge it")
        if ending == "race":
            await self._reply("commit")
        elif ending == "overtaken":
            self._stage.overtake(self._session)
        await self._until(approve, "its merge")

    async def _until(self, reached: Callable[[], object], what: str) -> None:
        await self._wait(
            reached, f"{self._session} ({self._orders[0]}): waited in vain for {what}", self._attend
        )

    async def _attend(self) -> None:
        for card in self._cards("Deny"):
            self._press(card, next(label for label in card.buttons if label.startswith("Allow")), "Deny")
        for card in self._cards("Retry"):
            self._press(card, "Retry", "Retry")
        if stuck := re.search(r"^Stuck · .*\n(.*)", text_of(self._root), re.MULTILINE):
            if not self._cards("Retry") and self._command("restore"):
                self.mended[self._root, len(self._root.edits)] = f"Restored. {stuck[1]}"
        elif has_ended(self._root) and not self._answered():
            self._command("restore")
        for post in self._posts():
            if "The push failed." in text_of(post) and post not in self.mended and not self._ending():
                self.mended[post] = "Wrote again. The push failed."
                await self._reply("talk")

    def _ending(self) -> bool:
        return (self._session, "kill") in self._tried and self._answered()

    def _is_due(self, key: Hashable) -> bool:
        due = self._chat.fake.open_sockets and time.monotonic() > self._tried.get(key, 0) + _RETRY_SECONDS
        if due:
            self._tried[key] = time.monotonic()
        return bool(due)

    def _command(self, verb: str) -> bool:
        if due := self._is_due((self._session, verb)):
            self._make(self._chat.command(self._lead, verb, self._session))
        return due

    def _press(self, card: Message, mine: str, theirs: str) -> None:
        """In turn: a double click, a race that either may win, and a single click. A popup may race too."""
        if self._is_due(card):
            lead, second = (self._lead, mine), (self._second, theirs)
            turn = next(self._turns)
            if (desktop := self._stage.desktop) and theirs == "Deny" and turn % 3:
                self._make(desktop.press(ASK.findall(text_of(card))[0], ("allow", "deny")[turn % 2]))
            for user, label in ((lead, lead), (lead, second), (second, lead), (lead,))[turn % 4]:
                self._make(self._chat.click(user, copy.copy(card), label))

    def _make(self, gesture: Awaitable[object]) -> None:
        async def make() -> None:
            with contextlib.suppress(*NOT_ACKNOWLEDGED):
                await gesture

        self._gestures.add(task := asyncio.create_task(make()))
        task.add_done_callback(self._gestures.discard)
