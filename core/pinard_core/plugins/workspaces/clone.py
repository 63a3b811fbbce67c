"""A session's workspace as a clone, whose refs, stashes and settings no other session sees."""

from pinard_core.git import Git
from pinard_core.model.checkpoints import undone_of
from pinard_core.plugins.workspaces import checkout, saved
from pinard_core.plugins.workspaces.base import GitWorkspace
from pinard_core.remote import FETCH, fetch_from

_IDENTITY = ("user.name", "user.email")
# Where a clone gathers what is to be saved.
_LEAVING = "refs/pinard/leaving"


class CloneWorkspace(GitWorkspace):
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

    async def _check_out(self, position: saved.Position | None, *, first: bool) -> None:
        start, session = await self._start(), self._session
        if position:
            start = position.branch
        elif not first:
            # Its folder may have been deleted by hand.
            start = await self._unmerged_push() or start
        commit = await self._git("rev-parse", "--verify", f"{start}^{{commit}}")
        clone = await checkout.clone(self._git, self._path)
        wanted = [session.target_ref, *([self._saved] if position else [])]
        await clone(*FETCH, "-u", "--", self._git.folder, *(f"+{ref}:{ref}" for ref in wanted), commit)
        await clone("checkout", "-qf", "--no-track", "-B", session.local_branch, commit)
        await self._forget_the_source(clone)
        await clone(*FETCH, "--", self._git.folder, f"+{self._kept}/*:refs/heads/*", self._undone)

    async def _unmerged_push(self) -> str:
        pushed = await self._remote.fetch_branch() if self._session.push_url else ""
        return "" if not pushed or await self._merged(pushed) else pushed

    async def _forget_the_source(self, clone: Git) -> None:
        """The user's branches are not the agent's to see or push to. Who commits stays the same."""
        await clone("remote", "remove", "origin")
        for ref in await self._other_branches(clone):
            if ref != self._session.target_ref:
                await clone("update-ref", "-d", ref)
        for key in _IDENTITY:
            if value := await self._git.answer("config", key):
                await clone("config", key, value)

    async def _other_branches(self, clone: Git) -> list[str]:
        refs = await clone("for-each-ref", "--format=%(refname)", "refs/heads")
        return [ref for ref in refs.splitlines() if ref != self._branch]

    async def _capture(self) -> saved.Captured | None:
        if not (self._path / ".git").is_dir():
            return None
        clone = self._git.at(self._path)
        work = await saved.capture(clone, self._path, self._path / ".git", self._branch)
        await clone("update-ref", _LEAVING, work.commit)
        for stash in (await clone("stash", "list", "--format=%H")).split():
            await clone("update-ref", f"refs/heads/stash-{stash[:12]}", stash)
        kept = (f"+refs/heads/*:{self._kept}/*", f"^{self._branch}", f"^{self._session.target_ref}")
        async with checkout.worktrees_lock(self._git):
            # Pruned, or a `fix` that was kept earlier would leave no room for `fix/login`.
            await fetch_from(clone, self._git, _LEAVING, self._undone, *kept, prune=True)
        return work
