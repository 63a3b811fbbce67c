"""What every `notifier` plugin does."""

from typing import Protocol

import pytest

from pinard_core.contracts.support import LOUD, until
from pinard_core.model.errors import Unavailable
from pinard_core.model.notifications import TEXT_CHARACTERS, TITLE_CHARACTERS, Alert
from pinard_core.model.record import utc_now
from pinard_core.plugins.protocols.notifier import Notifier


class NotifierDriver(Protocol):
    def plugin(self) -> Notifier: ...

    async def received(self) -> list[str]:
        """All the text of each message that the target has had."""

    async def go_down(self) -> None:
        """From now on the target fails, as in an outage."""


def _alert(title: str, text: str) -> Alert:
    return Alert(id=title[:8], event="mr_merged", priority="info", at=utc_now(), title=title, text=text)


@pytest.mark.asyncio
class NotifierContract:
    async def test_each_alert_arrives_once_whatever_its_text(self, driver: NotifierDriver) -> None:
        notifier = driver.plugin()
        await notifier.send(_alert("Merged", f"Login works.\n{LOUD}"))
        await notifier.send(_alert("Longest".ljust(TITLE_CHARACTERS, "é"), "*" * TEXT_CHARACTERS))
        first, second = await until(driver.received, lambda messages: len(messages) >= 2)
        assert "Merged" in first and "Login works" in first and "Longest" in second

    async def test_an_outage_is_worth_another_try(self, driver: NotifierDriver) -> None:
        notifier = driver.plugin()
        await driver.go_down()
        with pytest.raises(Unavailable, match=r"\w"):
            await notifier.send(_alert("Merged", ""))
