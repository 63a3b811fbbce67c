"""Receipts as reactions."""

from pinard_bot.model.platform import EARLIER_RECEIPTS, ReceiptStatus
from pinard_bot.platforms.slack.api import Api
from pinard_bot.platforms.slack.errors import Declined
from pinard_core.model.sessions import Origin

_EMOJI: dict[ReceiptStatus, str] = {
    "queued": "hourglass_flowing_sand",
    "delivered": "eyes",
    "done": "white_check_mark",
    "failed": "x",
}
_REMEMBERED = 2000


class Receipts:
    """It remembers its marks, because Slack allows only about twenty removals a minute."""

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
        try:
            await self._api.call(
                method, channel=message.channel, timestamp=message.message, name=_EMOJI[status]
            )
        except Declined as error:
            if error.code not in ("already_reacted", "no_reaction"):
                raise
