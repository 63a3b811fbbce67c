"""What every `terminal` plugin does."""

from typing import Protocol

import pytest

from pinard_core.contracts.support import WORDS
from pinard_core.model.errors import PinardError
from pinard_core.plugins.protocols.terminal import Terminal


class TerminalDriver(Protocol):
    def plugin(self) -> Terminal: ...

    async def opened(self) -> tuple[str, list[str]]:
        """The newest tab's title, and the words that its program gets."""

    async def refuse(self) -> None:
        """From now on, the terminal opens nothing."""


@pytest.mark.asyncio
class TabContract:
    """For a plugin that runs no program, and finds the pane by the session's name."""

    async def test_the_tab_is_that_sessions(self, driver: TerminalDriver) -> None:
        await driver.plugin().open("api--api-1", ["true"])
        assert (await driver.opened())[0] == "api--api-1"

    async def test_a_tab_that_did_not_open_is_an_error(self, driver: TerminalDriver) -> None:
        await driver.refuse()
        with pytest.raises(PinardError, match=r"\w"):
            await driver.plugin().open("api--api-1", ["true"])


@pytest.mark.asyncio
class TerminalContract(TabContract):
    async def test_each_word_reaches_the_program_as_it_is(self, driver: TerminalDriver) -> None:
        await driver.plugin().open("api--api-1", ["echo", *WORDS])
        assert await driver.opened() == ("api--api-1", ["echo", *WORDS])
