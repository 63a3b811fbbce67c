"""A session's workspace as a separate repository, whose refs, stashes and settings no other session sees."""

from collections.abc import Mapping
from pathlib import Path

from pinard_core.git import saved
from pinard_core.git.checkpoints import checkpoints_of, undone_of
from pinard_core.model.workspaces.removal import KEPT, OTHER_REFS
from pinard_core.plugins.workspaces.base import GitWorkspace
from pinard_core.plugins.workspaces.checkout import Checkout
from pinard_core.plugins.workspaces.source import write_refs


class CloneWorkspace(GitWorkspace):
    _separate = True

    async def remove(self) -> str:
        if (ref := await super().remove()) not in ("", self._saved.expiring):
            return ref
        return min(await self._git.refs(f"{KEPT}/{self._session.id}"), default=ref)

    def _refs_needed(self) -> tuple[str, ...]:
        id = self._session.id
        return "refs/tags", f"{KEPT}/{id}", f"{OTHER_REFS}/{id}", undone_of(id), checkpoints_of(id)

    async def _resumed(self, position: saved.Position | None, refs: Mapping[str, str]) -> str:
        if position:
            return position.branch
        # Its folder may have been deleted by hand.
        pushed = await self._remote.fetch_branch() if self._session.push_url else ""
        return "" if not pushed or await self._saved.is_merged(pushed) else pushed

    async def _attach(self, made: Checkout, commit: str, refs: Mapping[str, str]) -> None:
        """The user's other branches are not the agent's to see or push to."""
        session = self._session
        kept, others = f"{KEPT}/{session.id}/", f"{OTHER_REFS}/{session.id}/"
        shown = {
            name: id
            for name, id in refs.items()
            if name == session.target_ref or not name.startswith("refs/heads/")
        }
        named = {name.replace(kept, "refs/heads/", 1): id for name, id in shown.items()}
        for name in [name for name in named if name.startswith(others)]:
            named[name.replace(others, "refs/", 1)] = named.pop(name)
        # Hooks and agents look for the target under its usual names. git finds `main` in refs/remotes too.
        names = [
            f"origin/{session.target}",
            *([] if session.target.startswith("origin") else [session.target]),
        ]
        links = {"HEAD": self._branch} | {f"refs/remotes/{name}": session.target_ref for name in names}
        await made.link()
        write_refs(self._path, named | {self._branch: commit}, {n: f"ref: {to}" for n, to in links.items()})

    async def _git_folder(self) -> Path | None:
        return folder if (folder := self._path / ".git").is_dir() else None
