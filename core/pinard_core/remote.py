"""A session's branch and target on a forge's server. Only these git calls get the forge's credential.

No credential enters a sandbox, so a sandboxed workspace's commits pass through the vigne's repository.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from pinard_core.git import Git, GitError
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.sessions import Session

_FETCH_SECONDS = 120
FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
_PUSH = ("push", "--no-follow-tags", "--no-recurse-submodules")


async def fetch_from(workspace: Git, into: Git, *refspecs: str, prune: bool = False) -> None:
    source = f"--upload-pack={workspace.serving('upload-pack')}"
    checking = (
        into if not workspace.sandbox else replace(into, settings=(*into.settings, "fetch.fsckObjects=true"))
    )
    await checking(*FETCH, source, *(["--prune"] if prune else []), "--", workspace.folder, *refspecs)


class Remote:
    def __init__(self, session: Session, git: Git, forge_env: Mapping[str, str]) -> None:
        self._session = session
        self._git = git
        self._trusted = git.at(git.sandbox.repository) if git.sandbox else git
        self._relayed = self._trusted.folder != git.folder
        self._with_credential = self._trusted.with_env(**forge_env)
        self._fetched = f"refs/pinard/fetched/{session.id}"

    async def fetch_target(self) -> None:
        if not await self._fetch(self._session.target, self._session.target_ref):
            raise ConfigError(
                f"The forge has no branch '{self._session.target}' in the project {self._session.vigne}. "
                "Make one, or set the project's `default_branch` in vignes.yaml."
            )

    async def fetch_branch(self) -> str:
        """The branch's newest commit, or "" if the forge has no such branch."""
        found = await self._fetch(self._session.branch, self._fetched)
        return await self._git.commit_of(self._fetched) if found else ""

    async def push(self, commit: str, *, lease: str = "") -> None:
        """With a lease, it replaces the branch if that is still at the leased commit."""
        branch = f"refs/heads/{self._session.branch}"
        force = [f"--force-with-lease={branch}:{lease}"] if lease else []
        if self._relayed:
            if not re.fullmatch(r"[0-9a-f]+", commit):
                raise PinardError(f"git gave no commit for {self._session.branch} in {self._git.folder}.")
            await fetch_from(self._git, self._trusted, commit)
        await self._with_credential(*_PUSH, *force, "--", self._session.push_url, f"{commit}:{branch}")

    async def forget(self) -> None:
        if self._session.push_url:
            await self._git.attempt("update-ref", "-d", self._fetched)

    async def _fetch(self, branch: str, ref: str) -> bool:
        words = (*FETCH, "--", self._session.push_url, f"+refs/heads/{branch}:{ref}")
        try:
            await self._with_credential(*words, within=_FETCH_SECONDS)
        except GitError as error:
            if "couldn't find remote ref" in error.words:
                return False
            # Workers share the repository, so another may have been moving the same ref.
            await self._with_credential(*words, within=_FETCH_SECONDS)
        if self._relayed:
            receiver = f"--receive-pack={self._git.serving('receive-pack')}"
            await self._trusted(*_PUSH, "--no-signed", receiver, "--", self._git.folder, f"+{ref}:{ref}")
        return True
