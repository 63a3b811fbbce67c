"""The `scm` slot: where merge requests live, are tested and are merged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from pinard_core.config.schema import Config
from pinard_core.model.forge import (
    Author,
    FileChange,
    MergeResult,
    Pipeline,
    Proposal,
    RecentComment,
    RecentComments,
    Snapshot,
)


@dataclass(frozen=True)
class ScmContext:
    """What an SCM plugin is built from. There is one plugin instance for each vigne."""

    config: Config
    vigne: str
    # The daemon's variables, secrets included.
    env: Mapping[str, str]
    # A folder of the plugin's own, kept across restarts.
    folder: Path
    # Where checkouts may go.
    workspaces: Path
    # Tells the daemon that this merge request is worth a look before the next poll.
    changed: Callable[[int], None]
    # The vignoble's folder, which a sandbox hides.
    root: Path | None = None
    # The hosts that people have allowed the vigne's sessions, besides its `network`.
    granted_hosts: Callable[[], Sequence[str]] = tuple


class Scm(Protocol):
    """A forge: it opens, reports on and merges one project's merge requests.

    Every call is safe to repeat after a crash, and raises PinardError if it cannot tell.
    An error's words stay the same for as long as its cause does, so that people are told of it once.
    """

    async def examine(self) -> str:
        """Check access for `pinard doctor`, and return a sentence on what was reached. It only reads."""

    async def push_url(self) -> str:
        """Return where workers push, or "" if the forge sees their branches without a push."""

    def git_env(self, push_url: str) -> dict[str, str]:
        """Return the variables with which Pinard's own git calls can reach that URL. No agent gets them."""

    async def create_branch(self, name: str, start: str) -> None:
        """Make that branch from another, or from a commit's whole id, unless it exists."""

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        """Return the numbers of those that may differ from these snapshots, `base` included. Be cheap."""

    async def open(self, proposal: Proposal) -> Snapshot:
        """Open the branch's merge request, unless one is open or has carried that head. Return it."""

    async def snapshot(self, number: int) -> Snapshot:
        """Read the merge request as it is now. Raises UsageError if there is none."""

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        """Answer in a discussion or, with "" for that, on the merge request itself. Once for each key.

        The text can run no command, and mention nobody.
        """

    async def describe(self, number: int, text: str) -> None:
        """Optional: put the text in the description, in place of the last one, and keep all the rest."""

    async def changes(self, number: int, commit: str) -> list[FileChange]:
        """List the files that the merge request changes, as of that commit."""

    async def failure_log(self, pipeline: Pipeline) -> str:
        """Return the end of the failed jobs' output, in at most 20,000 characters."""

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        """Merge or queue exactly that commit, in the project's own way, and use no privilege to do it."""

    async def release(self, number: int) -> None:
        """Stop any work for it, as its session has ended. A restored session may ask about it again."""

    async def close(self) -> None:
        """Release connections and stop all work, as the plugin is no longer needed."""


@runtime_checkable
class Unblocking(Protocol):
    """What an SCM plugin must also offer if its pipelines can be `blocked`."""

    async def unblock(self, number: int, pipeline: Pipeline) -> None:
        """Run it under a new id, on a person's word. If it has been replaced, do nothing."""


@runtime_checkable
class Rerunning(Protocol):
    """What an SCM plugin may offer for the Run again button."""

    async def rerun(self, number: int, pipeline: Pipeline) -> None:
        """Run the failed and stopped checks again. Raises Refused, with what a person can do, if it cannot.

        It never starts a manual job or approves a deployment: those are rules, for people to pass.
        """


@runtime_checkable
class Updating(Protocol):
    """What an SCM plugin must also offer if its merge requests can be `behind`."""

    async def update_branch(self, number: int, commit: str) -> None:
        """Bring the branch up to date with its target, if it is still at that commit. Raises Refused."""


@runtime_checkable
class Queueing(Protocol):
    """What an SCM plugin must also offer if its merge requests can be `queued`."""

    async def dequeue(self, number: int) -> None:
        """Take it out of the merge train or queue, if it is there."""


@runtime_checkable
class BranchChecks(Protocol):
    """What an SCM plugin may offer so that Pinard can tell when a target is broken, and mended."""

    async def branch_pipeline(self, branch: str) -> Pipeline:
        """Read the newest pipeline of the branch's tip, in a form that `failure_log` takes."""


@runtime_checkable
class Overviews(Protocol):
    """What an SCM plugin may offer if its `snapshot` is too slow for a command to wait for."""

    async def overview(self, number: int) -> Snapshot:
        """Read its state, branches, author and text, and no checks or comments. Polls are not affected."""


@runtime_checkable
class ListsComments(Protocol):
    """What an SCM plugin may offer so that people can mention Pinard on any merge request."""

    async def recent_comments(self, since: datetime | None) -> RecentComments | None:
        """List the comments written since then, or with no time since just now. Older ones do no harm.

        Be cheap: it is asked at every few polls. None if the forge cannot list them.
        """

    async def editors(self, comment: RecentComment) -> list[str]:
        """List who has edited a comment that was updated. "" stands for someone unknown."""


@runtime_checkable
class Renewing(Protocol):
    """What an SCM plugin must also offer if its credential for git expires."""

    def expires(self, push_url: str) -> bool:
        """Whether what `git_env` gives for that URL stops working after a while."""

    async def renew(self) -> None:
        """Make what `git_env` gives good for long enough to make a checkout, or to push."""


@runtime_checkable
class Rewording(Protocol):
    """What an SCM plugin may offer so that an agent can change its open merge request's words."""

    async def reword(self, number: int, proposal: Proposal) -> tuple[str, ...]:
        """Write the proposal's `title` and `account` over the last ones, and keep all the rest.

        Returns "title" or "description" for each that it left alone, because a person has edited it.
        """


@runtime_checkable
class Crediting(Protocol):
    """What an SCM plugin may offer so that commits credit people who have no `email`."""

    async def author(self, account: str) -> Author | None:
        """Return the forge's own address for that account, if it has one that the project's rules admit."""


def expires(scm: Scm, push_url: str) -> bool:
    return isinstance(scm, Renewing) and bool(scm.expires(push_url))


async def fresh_git_env(scm: Scm, push_url: str) -> dict[str, str]:
    """The plugin's `git_env`, renewed first if need be."""
    if isinstance(scm, Renewing) and scm.expires(push_url):
        await scm.renew()
    return scm.git_env(push_url)


async def overview(scm: Scm, number: int) -> Snapshot:
    """The plugin's `overview`, or its `snapshot` if it has none."""
    return await (scm.overview(number) if isinstance(scm, Overviews) else scm.snapshot(number))
