"""A session's workspace as a separate repository, whose refs, stashes and settings no other session sees."""

from collections.abc import Mapping

from pinard_core import lfs
from pinard_core.model.checkpoints import undone_of
from pinard_core.plugins.workspaces import checkout, saved
from pinard_core.plugins.workspaces.base import GitWorkspace
from pinard_core.plugins.workspaces.files import Checkout
from pinard_core.plugins.workspaces.source import write_refs
from pinard_core.remote import fetch_from

# Where a clone gathers what is to be saved.
_LEAVING = "refs/pinard/leaving"


class CloneWorkspace(GitWorkspace):
    _separate = True

    @property
    def _kept(self) -> str:
        """Where the vigne's repository keeps the agent's other branches, and its stashes."""
        return f"refs/pinard/kept/{self._session.id}"

    @property
    def _undone(self) -> str:
        """The refspec for what was undone, which must outlive the clone."""
        return "+{0}/*:{0}/*".format(undone_of(self._session.id))

    async def remove(self) -> str:
        ref = await super().remove()
        return ref or await self._git("for-each-ref", "--count=1", "--format=%(refname)", self._kept)

    def _refs_needed(self) -> tuple[str, ...]:
        return "refs/tags", self._kept, undone_of(self._session.id)

    async def _resumed(self, position: saved.Position | None, refs: Mapping[str, str]) -> str:
        if position:
            return position.branch
        # Its folder may have been deleted by hand.
        pushed = await self._remote.fetch_branch() if self._session.push_url else ""
        return "" if not pushed or await self._merged(pushed) else pushed

    async def _attach(self, made: Checkout, commit: str, refs: Mapping[str, str]) -> None:
        """The user's other branches are not the agent's to see or push to."""
        session = self._session
        shown = {
            name: id
            for name, id in refs.items()
            if name == session.target_ref or not name.startswith("refs/heads/")
        }
        named = {name.replace(f"{self._kept}/", "refs/heads/", 1): id for name, id in shown.items()}
        # Hooks and agents look for the target under its usual names. git finds `main` in refs/remotes too.
        names = [
            f"origin/{session.target}",
            *([] if session.target.startswith("origin") else [session.target]),
        ]
        links = {"HEAD": self._branch} | {f"refs/remotes/{name}": session.target_ref for name in names}
        await made.link()
        write_refs(self._path, named | {self._branch: commit}, {n: f"ref: {to}" for n, to in links.items()})

    async def _capture(self) -> saved.Captured | None:
        if not (self._path / ".git").is_dir():
            return None
        clone = self._git.at(self._path)
        work = await saved.capture(clone, self._path, self._path / ".git", self._branch)
        await clone("update-ref", _LEAVING, work.commit)
        for stash in (await clone("stash", "list", "--format=%H")).split():
            await clone("update-ref", f"refs/heads/stash-{stash[:12]}", stash)
        await lfs.carry(self._path, self._git)
        kept = (f"+refs/heads/*:{self._kept}/*", f"^{self._branch}", f"^{self._session.target_ref}")
        async with checkout.worktrees_lock(self._git):
            # Pruned, or a `fix` that was kept earlier would leave no room for `fix/login`.
            await fetch_from(clone, self._git, _LEAVING, self._undone, *kept, prune=True)
        return work
