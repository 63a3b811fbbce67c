"""The demo's terminal, which opens on a team's thread about a bug. A mention there starts an agent."""

import re
from collections.abc import Sequence

from pinard_bot.app.demo import sample
from pinard_bot.model.intent import Known, is_courtesy, parse_mention
from pinard_bot.model.platform import LOCAL_CHANNEL, Incoming, Message
from pinard_bot.platforms.console.drawing import barred
from pinard_bot.platforms.console.terminal import Terminal
from pinard_core.model.cards import Card, Part
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin

_THREAD = Origin(surface=Terminal.name, channel=LOCAL_CHANNEL, thread="report")
_MENTION = re.compile(r"\s*@pinard\b", re.IGNORECASE)


async def _unheard(card: Card) -> None:
    """The thread's people are not there to be answered."""


_MESSAGES = [
    Message(
        id=author,
        speaker=Speaker(surface=Terminal.name, user=author),
        origin=_THREAD.but(message=author),
        answer=_unheard,
        text=text,
        author=author,
        from_bot=author == sample.MONITOR,
    )
    for author, text in sample.THREAD.items()
]


class TerminalInThread(Terminal):
    """It `HasConversations`, so the agent gets the thread by the same path as in Slack or Discord."""

    def show_thread(self) -> None:
        for message in _MESSAGES:
            self._screen.show(barred(Card(parts=(Part(label=message.author, text=message.text),)), ()))

    def outside_a_session(self, typed: str, words: str) -> Incoming:
        text = _MENTION.sub("", typed).strip()
        if not _MENTION.search(typed) or is_courtesy(text) or parse_mention(text, Known([sample.PROJECT])):
            return super().outside_a_session(typed, words)
        return Message(**self._envelope(_THREAD.thread), text=text, mentioned=True)

    async def message(self, place: Origin) -> Message:
        return _MESSAGES[0]

    async def history(self, thread: Origin, after: str) -> Sequence[Message]:
        return _MESSAGES[1:] if thread == _THREAD else await super().history(thread, after)

    def place_at(self, url: str) -> Origin | None:
        return None

    async def can_read(self, user: str, place: Origin) -> bool:
        return True

    async def name_of(self, user: str) -> str:
        return user

    async def delete(self, message: Origin) -> None:
        self._screen.live(message.message, "")
