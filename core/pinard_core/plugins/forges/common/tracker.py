"""What every forge does alike as a tracker. A method's promise is in the `Tracker` protocol."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from pinard_core.model.issues import Issue, Stage
from pinard_core.plugins.forges.common.answer import Answer, Written
from pinard_core.plugins.forges.common.api import JsonApi
from pinard_core.plugins.forges.common.text import keyed


class ForgeTracker(ABC):
    _api: JsonApi
    # A pattern for the address of the project's issues, and the API's word for their comments.
    _address, _comments_path = "{project}/issues", "comments"

    @abstractmethod
    async def issue(self, number: int) -> Issue: ...

    @abstractmethod
    async def _comments(self, number: int) -> Sequence[Written]: ...

    @abstractmethod
    async def _close_issue(self, number: int) -> None: ...

    async def account(self) -> str:
        return await self._api.account()

    def number_in(self, url: str) -> int | None:
        project = re.escape(f"{self._api.access.url.partition('://')[2]}/{self._api.access.repo}")
        address = rf"https?://{self._address.format(project=project)}/([0-9]{{1,10}})/?(?:[?#].*)?"
        match = re.fullmatch(address, url.strip(), re.IGNORECASE)
        return int(match[1]) if match else None

    async def comment(self, number: int, text: str, key: str) -> None:
        written, account = await self._comments(number), await self.account()
        if not any(one.posted_for(key, account) for one in written):
            await self._api.send(
                Answer, "POST", f"issues/{number}/{self._comments_path}", body=keyed(text, key)
            )

    async def advance(self, number: int, stage: Stage) -> None:
        if stage == "done" and (await self.issue(number)).open:
            await self._close_issue(number)

    async def close(self) -> None:
        await self._api.close()
