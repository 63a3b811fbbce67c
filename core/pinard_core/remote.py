"""A session's branch and target on a forge's server. Only these git calls get the forge's credential."""

from collections.abc import Mapping

from pinard_core.git import Git, GitError
from pinard_core.model.errors import ConfigError
from pinard_core.model.sessions import Session

_FETCH_SECONDS = 120
FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class Remote:
    def __init__(self, session: Session, git: Git, forge_env: Mapping[str, str]) -> None:
        self._session = session
        self._git = git
        self._with_credential = git.with_env(**forge_env)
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
        options = (*force, "--no-follow-tags", "--no-recurse-submodules")
        await self._with_credential("push", *options, "--", self._session.push_url, f"{commit}:{branch}")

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
        return True
