"""Sending a card, to everyone or to one person, a receipt as a reaction, and a thread's status."""

import time
from dataclasses import dataclass
from typing import Any

from pinard_bot.model.platform import (
    EARLIER_RECEIPTS,
    Declined,
    ReadyImage,
    ReceiptStatus,
    Rejected,
    ThreadStatus,
)
from pinard_bot.platforms.slack import blocks
from pinard_bot.platforms.slack.api import Api, Json
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip

_EMOJI: dict[ReceiptStatus, str] = {
    "queued": "hourglass_flowing_sand",
    "delivered": "eyes",
    "done": "white_check_mark",
    "failed": "x",
}
_REMEMBERED = 2000
_BAD_BLOCKS = ("invalid_blocks", "msg_blocks_too_long")
_STATUSES: dict[ThreadStatus, str] = {
    "working": "processing",
    "idle": "active",
    "waiting": "suspended",
    "ended": "closed",
}
_REACTED = ("already_reacted", "no_reaction")
# From a workspace whose plan has no agent sessions, or to an app that is not declared as an agent.
_NO_SESSIONS = ("feature_disabled", "missing_scope", "not_authorized", "unknown_method")
_RETRY_SECONDS = 3600


async def send(
    api: Api,
    method: str,
    card: Card,
    mentions: tuple[str, ...] = (),
    images: tuple[ReadyImage, ...] = (),
    /,
    **arguments: Any,
) -> Json:
    # Unless told not to, an edit turns "@channel" into a mention.
    arguments["parse"] = "none"
    try:
        return await api.call(method, **blocks.message(card, mentions, images), **arguments)
    except Declined as error:
        # Slack expands Markdown into blocks, and refuses the message if they break its own limits.
        if not (error.code in _BAD_BLOCKS and any(part.style == "markdown" for part in card.parts)):
            raise
        return await api.call(method, **blocks.message(card, mentions, images, markdown=False), **arguments)


@dataclass(frozen=True)
class PrivateAnswer:
    api: Api
    user: str
    origin: Origin
    # Commands and clicks have one. It works five times, and also where the bot was never invited.
    response_url: str = ""

    async def __call__(self, card: Card) -> None:
        where = {"channel": self.origin.channel, "thread_ts": self.origin.thread}
        try:
            await send(self.api, "chat.postEphemeral", card, user=self.user, **where)
        except PinardError:
            if not self.response_url:
                raise
            # By default, the answer to a click replaces the card for everyone.
            privately = {"response_type": "ephemeral", "replace_original": False}
            await self.api.send("a private answer", self.response_url, blocks.message(card) | privately)


class Receipts:
    """Shows receipts, and remembers them, because Slack allows only about twenty removals a minute."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._marks: dict[Origin, set[ReceiptStatus]] = {}

    async def show(self, message: Origin, status: ReceiptStatus) -> None:
        marks = self._marks.setdefault(message, set(EARLIER_RECEIPTS[status]))
        if len(self._marks) > _REMEMBERED:
            del self._marks[next(iter(self._marks))]
        # Noted first: a call that fails may still have taken effect.
        marks.add(status)
        await self._react("reactions.add", message, status)
        for earlier in sorted(marks - {status}):
            await self._react("reactions.remove", message, earlier)
            marks.discard(earlier)

    async def _react(self, method: str, message: Origin, status: ReceiptStatus) -> None:
        where = {"channel": message.channel, "timestamp": message.message}
        await self._api.call_unless_done(method, _REACTED, name=_EMOJI[status], **where)


class Statuses:
    """Shows Slack's own status and stop button on a thread. A refusal is no fault: the cards say the same."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._off_until = 0.0
        self._has_worked = False

    async def show(self, thread: Origin, status: ThreadStatus, title: str, user: str) -> None:
        if time.monotonic() < self._off_until:
            return
        try:
            await self._api.call(
                "agents.sessions.setStatus",
                channel_id=thread.channel,
                thread_ts=thread.thread,
                status=_STATUSES[status],
                title=clip(title, 200),
                # An alert may have started it.
                initiator_user_id=user if user.startswith(("U", "W")) else "",
            )
            self._has_worked = True
        except Rejected as error:
            # One thread's refusal must not leave the others shown as working.
            if isinstance(error, Declined) and error.code in _NO_SESSIONS and not self._has_worked:
                self._off_until = time.monotonic() + _RETRY_SECONDS
