"""A session's branch and target on a forge's server. Only these git calls get the forge's credential.

No credential enters a sandbox, so a sandboxed workspace's commits pass through the vigne's repository.
They are signed and read there too, since an agent can make its own clone show anything.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pinard_core.git import lfs, patches, signing
from pinard_core.git.leaks import leaks_in
from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.forge import Leak
from pinard_core.model.sessions import Session

_FETCH_SECONDS = 120
# A turn waits for this look, and goes ahead without it.
_LOOK_SECONDS = 10
FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
_PUSH = ("push", "--no-follow-tags", "--no-recurse-submodules")
# Where a confined workspace receives the signed copies of its commits.
_SIGNED = "refs/pinard/signed"

# Gives git's variables for the forge anew, where its credential expires.
Renew = Callable[[], Awaitable[Mapping[str, str]]]


class Contents(NamedTuple):
    """What matters in the commits that the forge lacks."""

    leaks: tuple[Leak, ...]
    # A file's path, by the id of the LFS object that it points to.
    lfs_objects: dict[str, str]


async def fetch_from(workspace: Git, into: Git, *refspecs: str, prune: bool = False) -> None:
    source = f"--upload-pack={workspace.serving('upload-pack')}"
    checking = into.with_settings("fetch.fsckObjects=true") if workspace.sandbox else into
    await checking(*FETCH, source, *(["--prune"] if prune else []), "--", workspace.folder, *refspecs)


def refusal_in(words: str) -> str:
    """The forge's own words in git's, if it took the push and refused what was in it."""
    if not (reason := re.search(r"\[remote rejected\].*?\((.*)\)", words)):
        return ""
    said = (line.removeprefix("remote:").strip() for line in words.splitlines() if line.startswith("remote:"))
    return "\n".join(filter(None, said)) or reason[1]


class Remote:
    def __init__(
        self, session: Session, git: Git, forge_env: Mapping[str, str], renew: Renew | None = None
    ) -> None:
        self._session = session
        self._git = git
        self._trusted = git.at(git.sandbox.repository) if git.sandbox else git
        self._relayed = self._trusted.folder != git.folder
        self._forge_env, self._renew = forge_env, renew
        self._fetched = f"refs/pinard/fetched/{session.id}"
        # Spares the later steps of one push from fetching it again.
        self._carried = ""

    async def fetch_target(self) -> None:
        if not await self._fetch(self._session.target, self._session.target_ref):
            raise ConfigError(
                f"The forge has no branch '{self._session.target}' in the project {self._session.vigne}. "
                "Make one, or set the project's `default_branch` in vignes.yaml."
            )

    async def tip(self) -> str:
        """Ask the forge for the branch's newest commit, without fetching it. "" if there is none."""
        git, branch = await self._with_credential(), f"refs/heads/{self._session.branch}"
        listed = await git("ls-remote", "--heads", "--", self._session.push_url, branch, within=_LOOK_SECONDS)
        return next((line.split()[0] for line in listed.splitlines() if line.split()[1] == branch), "")

    async def fetch_branch(self) -> str:
        """Fetch the branch. Returns its newest commit, or "" if the forge has no such branch."""
        found = await self._fetch(self._session.branch, self._fetched)
        return await self._trusted.commit_of(self._fetched) if found else ""

    async def signed(self, commit: str, given: str) -> str:
        """The commit or, where the user's git signs, a signed copy that the workspace has too."""
        self._carried = ""
        if not await signing.is_wanted(self._trusted):
            return commit
        await self._carry_out(commit)
        others = (*self._given(given), f"refs/heads/{self._session.target}")
        copy = self._carried = await signing.signed(self._trusted, commit, others)
        if copy != commit:
            await self._carry_in(copy, _SIGNED)
        return copy

    async def read(
        self, commit: str, given: str, secrets: Collection[str], cleared: Collection[str]
    ) -> Contents:
        """Look through every commit that a push would add. A person has let the `cleared` ones go."""
        await self._carry_out(commit)
        new = ("--ignore-missing", commit, "--not", *self._given(given), "--")
        # git has no `remerge` for a merge of three or more.
        kinds = ("--max-parents=2", "--diff-merges=remerge"), ("--min-parents=3", "--diff-merges=1")
        git = self._trusted.with_env(GIT_NO_REPLACE_OBJECTS="1")
        with git.scratch() as (git, folder):
            files = {folder / str(number): kind for number, kind in enumerate(kinds)}
            await asyncio.gather(*(git(*patches.LOG, *k, f"--output={f}", *new) for f, k in files.items()))
            return await asyncio.to_thread(_contents, list(files), secrets, cleared)

    async def push_lfs(self, objects: Mapping[str, str], given: str) -> None:
        if self._relayed:
            await lfs.carry(self._git.folder, self._trusted, objects)
        await lfs.push(await self._with_credential(), self._session.push_url, objects, self._given(given))

    async def push(self, commit: str, *, lease: str = "") -> None:
        """Replace the branch if it is still at the leased commit or, with none, make it if it is absent."""
        branch = f"refs/heads/{self._session.branch}"
        await self._carry_out(commit)
        git, force = await self._with_credential(), f"--force-with-lease={branch}:{lease}"
        await git(*_PUSH, force, "--", self._session.push_url, f"{commit}:{branch}")

    async def forget(self) -> None:
        if self._session.push_url:
            await self._git.attempt("update-ref", "-d", self._fetched)

    async def _with_credential(self) -> Git:
        return self._trusted.with_env(**await self._renew() if self._renew else self._forge_env)

    async def _fetch(self, branch: str, ref: str) -> bool:
        git = await self._with_credential()
        words = (*FETCH, "--", self._session.push_url, f"+refs/heads/{branch}:{ref}")
        try:
            await git(*words, within=_FETCH_SECONDS)
        except GitError as error:
            if "couldn't find remote ref" in error.words:
                return False
            # Workers share the repository, so another may have been moving the same ref.
            await git(*words, within=_FETCH_SECONDS)
        await self._carry_in(ref, ref)
        return True

    def _given(self, head: str) -> list[str]:
        """Revisions for all that the forge is known to have. Some may not exist."""
        session = self._session
        return [
            *filter(None, [head]),
            session.target_ref,
            self._fetched,
            "--remotes=origin",
            *session.merged_heads,
        ]

    async def _carry_out(self, commit: str) -> None:
        if self._relayed and commit != self._carried:
            if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
                raise PinardError(f"git gave no commit for {self._session.branch} in {self._git.folder}.")
            await fetch_from(self._git, self._trusted, commit)
            self._carried = commit

    async def _carry_in(self, source: str, ref: str) -> None:
        if self._relayed:
            receiver = f"--receive-pack={self._git.serving('receive-pack')}"
            await self._trusted(*_PUSH, "--no-signed", receiver, "--", self._git.folder, f"+{source}:{ref}")


def _contents(logs: Sequence[Path], secrets: Collection[str], cleared: Collection[str]) -> Contents:
    objects: dict[str, str] = {}

    def unread() -> Iterator[patches.Addition]:
        for log in logs:
            with log.open(encoding="utf-8", errors="replace", newline="\n") as lines:
                for addition in patches.additions(lines):
                    if id := lfs.object_in(addition):
                        objects[id] = addition.path
                    if addition.commit not in cleared:
                        yield addition

    return Contents(leaks_in(unread(), secrets), objects)
