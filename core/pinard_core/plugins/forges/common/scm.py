"""What every forge with a server does alike as an SCM. A method's promise is in the `Scm` protocol."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import AliasChoices, Field

from pinard_core.model.errors import ConfigError
from pinard_core.model.forge import Author, FileChange, MergeResult, Proposal, Snapshot
from pinard_core.plugins.forges.common.answer import Answer, PullRequest
from pinard_core.plugins.forges.common.api import JsonApi
from pinard_core.plugins.forges.common.descriptions import Wording, first_wording, reworded
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.polling import BasePoller
from pinard_core.plugins.forges.common.text import inert_plain, title_line, with_block

MERGED, MOVED, WAITING = (MergeResult(outcome=word) for word in ("merged", "moved", "waiting"))
# How long an account's address is remembered, so that few sessions wait for it.
_AUTHOR_SECONDS = 3600


def refused(reason: str) -> MergeResult:
    return MergeResult(outcome="refused", reason=reason)


def commit_message(pull: PullRequest, message: str, method: str) -> tuple[str, str]:
    """Give the subject and the body. A squash is all that the target gets, so it is named for the change."""
    title, _, rest = inert_plain(message).partition("\n")
    return f"{title_line(pull.title)} (#{pull.number})" if method == "squash" else title, rest.strip()


class _Described(Answer):
    title: str = ""
    text: str = Field("", validation_alias=AliasChoices("body", "description"))


class _File(Answer):
    filename: str
    additions: int = 0
    deletions: int = 0


class _Made(Answer):
    number: int


class ServerScm(ABC):
    """Where it makes a call of its own, that is GitHub's, which Gitea took over unchanged."""

    _api: JsonApi
    _poller: BasePoller[Any]
    # The path of its merge requests.
    _requests = "pulls"

    @abstractmethod
    async def snapshot(self, number: int) -> Snapshot: ...

    @abstractmethod
    async def _find_branch(self, name: str) -> object:
        """Give something true if the branch exists."""

    @abstractmethod
    async def _make_branch(self, name: str, start: str) -> None: ...

    @abstractmethod
    async def _candidates(self, proposal: Proposal) -> Sequence[PullRequest]:
        """List pull requests, among which are the branch's open one and any that has carried its head."""

    @abstractmethod
    async def _find_author(self, account: str) -> Author | None: ...

    @cached_property
    def _authors(self) -> dict[str, tuple[float, Author | None]]:
        return {}

    async def author(self, account: str) -> Author | None:
        until, found = self._authors.get(account, (0, None))
        if time.monotonic() >= until:
            found = await self._find_author(account)
            self._authors[account] = time.monotonic() + _AUTHOR_SECONDS, found
        return found

    async def examine(self) -> str:
        account, access = await self._api.account(), self._api.access
        if not await self._find_branch(branch := access.vigne.default_branch):
            raise ConfigError(f"{access.repo} has no branch '{branch}'. Push it, or set `default_branch`.")
        return f"{access.service.name} at {access.url} shows {access.repo} to @{account}."

    async def push_url(self) -> str:
        return await self._api.access.push_url()

    def git_env(self, push_url: str) -> dict[str, str]:
        return self._api.access.git_env(push_url)

    async def create_branch(self, name: str, start: str) -> None:
        if await self._find_branch(name):
            return
        try:
            await self._make_branch(name, start)
        except Rejected:
            # Two spawns may want the same new branch.
            if not await self._find_branch(name):
                raise

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        return await self._poller.poll(watched)

    async def open(self, proposal: Proposal) -> Snapshot:
        found = await self._candidates(proposal)
        # Anyone can give a fork's branch the same name.
        own = [one for one in found if one.branch == proposal.branch and not one.from_fork]
        still_open = [one for one in own if one.review_state == "open"]
        # Someone may have merged or closed it before the daemon recorded that it was opened.
        if known := still_open or [one for one in own if one.sha == proposal.head]:
            return await self.snapshot(known[0].number)
        return await self.snapshot(await self._create(proposal, *first_wording(proposal)))

    async def describe(self, number: int, text: str) -> None:
        old = (await self._wording(number)).description
        if (new := with_block(old, text)) != old:
            await self._edit(number, new)

    async def reword(self, number: int, proposal: Proposal) -> tuple[str, ...]:
        new, kept = reworded(old := await self._wording(number), proposal)
        if new != old:
            await self._edit(
                number, new.description, **{"title": new.title} if new.title != old.title else {}
            )
        return kept

    async def changes(self, number: int, commit: str) -> list[FileChange]:
        """Those of the newest commit: a card for any other is void."""
        files = await self._api.every(_File, f"pulls/{number}/files")
        return [FileChange(path=one.filename, added=one.additions, removed=one.deletions) for one in files]

    async def release(self, number: int) -> None:
        self._poller.forget(number)

    async def close(self) -> None:
        await self._api.close()

    async def _wording(self, number: int) -> Wording:
        found = await self._api.get(_Described, f"{self._requests}/{number}")
        return Wording(found.title, found.text)

    async def _edit(self, number: int, description: str, **others: str) -> None:
        await self._api.send(Answer, "PATCH", f"pulls/{number}", body=description, **others)

    async def _create(self, proposal: Proposal, title: str, body: str) -> int:
        ends = {"head": proposal.branch, "base": proposal.target}
        return (await self._api.send(_Made, "POST", "pulls", **ends, title=title, body=body)).number
