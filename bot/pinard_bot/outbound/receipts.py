"""The marks on people's messages: queued, delivered, done or failed."""

import logging
from functools import partial
from typing import get_args

from pinard_bot.model.platform import Closed, Gone, Platform, ReceiptStatus, Rejected, TryAgain
from pinard_bot.outbound.outbox import Outbox, Urgency, retry
from pinard_bot.outbound.tasks import Tasks
from pinard_core.bus.problems import Problems
from pinard_core.model.sessions import Origin

log = logging.getLogger(__name__)

_RECEIPTS = get_args(ReceiptStatus)
_RECEIPTS_REMEMBERED = 2000


class Receipts:
    def __init__(self, platform: Platform, outbox: Outbox, tasks: Tasks, problems: Problems) -> None:
        self._platform = platform
        self._outbox = outbox
        self._tasks = tasks
        self._problems = problems
        self._receipts: dict[Origin, ReceiptStatus] = {}

    def mark(self, message: Origin, status: ReceiptStatus) -> None:
        """Show a receipt. It only moves forward: a quick worker's `delivered` can beat our `queued`."""
        known = self._receipts.get(message)
        if not message.message or (known and _RECEIPTS.index(known) >= _RECEIPTS.index(status)):
            return
        self._receipts[message] = status
        if len(self._receipts) > _RECEIPTS_REMEMBERED:
            del self._receipts[next(iter(self._receipts))]
        self._tasks.schedule(("receipt", message), partial(self._show_receipt, message, status))

    async def _show_receipt(self, message: Origin, status: ReceiptStatus) -> None:
        async def show() -> None:
            if self._receipts.get(message, status) == status:
                await self._platform.show_receipt(message, status)
                self._problems.clear("receipts")

        try:
            await retry(partial(self._outbox.call, "react", message, Urgency.EDIT, show))
        except (Gone, Closed, TryAgain) as error:
            log.info("A receipt was not shown: %s", error)
        except Rejected as error:
            self._problems.note("receipts", str(error))
