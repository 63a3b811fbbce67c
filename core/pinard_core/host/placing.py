"""Giving new sessions the prepared workspaces of this machine."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import worktrees
from pinard_core.model.sessions import Session
from pinard_core.plugins.workspaces import prepared
from pinard_core.plugins.workspaces.base import MADE_BEFORE
from pinard_core.sandbox.environment import git_environment


class Placing:
    def __init__(self, vignoble: Vignoble) -> None:
        self._vignoble = vignoble
        self._pool = prepared.Pool(vignoble.state)

    def is_new(self, session: Session, folder: Path) -> bool:
        """Whether it has never had a workspace here, and is to have one of a kind that can be prepared."""
        built_in = session.sandboxed or session.workspace_plugin in ("worktree", "clone")
        return built_in and session.post == "worker" and not (folder / MADE_BEFORE).exists()

    def is_untouched(self, folder: Path) -> bool:
        """Whether a session's folder holds no more than `place` puts there."""
        return {path.name for path in folder.glob("*")} <= {prepared.CLAIMED, "home", "caches"}

    def place(self, session: Session, vigne: Vigne, folder: Path) -> str:
        if self.is_new(session, folder) and (spare := self._pool.claim(self._recipe(session, vigne), folder)):
            return str(spare.path)
        return session.workspace

    def prepare_next(
        self, session: Session, vigne: Vigne, env: Mapping[str, str], forge_env: Mapping[str, str]
    ) -> None:
        self._pool.refill(replace(self._recipe(session, vigne), env=env, forge_env=forge_env))

    def tidy(self, projects: Collection[str]) -> None:
        self._pool.tidy(projects, git_environment(self._vignoble.env))

    async def close(self) -> None:
        await self._pool.close()

    def _recipe(self, session: Session, vigne: Vigne) -> prepared.Recipe:
        root, env = self._vignoble.root, self._vignoble.env
        on_a_server = session.push_url not in ("", vigne.path.as_uri())
        default = vigne.default_branch
        return prepared.Recipe(
            project=session.vigne,
            use="work",
            vigne=vigne,
            workspaces=Path(session.workspace).parent,
            ref=session.but(target=default).target_ref if on_a_server else f"refs/heads/{default}",
            separate=session.sandboxed or session.workspace_plugin == "clone",
            sandbox=partial(worktrees.sandbox_for, root, env, vigne) if session.sandboxed else None,
            git_env=git_environment(env),
        )
