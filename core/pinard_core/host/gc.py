"""This machine's part of `pinard gc`: refs, folders and logs. It changes no record."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import worktrees
from pinard_core.git.checkpoints import checkpoints_of
from pinard_core.git.runner import Git, GitError
from pinard_core.model.sessions import Runtime, Session, State
from pinard_core.model.workspaces.removal import EARLIER, EXPIRING, OTHER_REFS
from pinard_core.plugins.workspaces import prepared
from pinard_core.plugins.workspaces.only_here import IGNORED_FILE
from pinard_core.plugins.workspaces.refs import SESSIONS_WORK, in_workspace
from pinard_core.plugins.workspaces.saved_work import EARLIER_FOLDER, FOLDER
from pinard_core.sandbox.environment import git_environment


class Cleanup:
    """Removes what sessions left. Each method returns what it removed or, in a dry run, would have."""

    def __init__(self, vignoble: Vignoble, vignes: Mapping[str, Vigne], *, dry_run: bool) -> None:
        self._vignoble, self._vignes, self._dry_run = vignoble, vignes, dry_run
        env = git_environment(vignoble.env)
        self._repositories = {name: Git(vigne.path, env) for name, vigne in vignes.items()}
        self._workers = vignoble.state / "workers"

    async def _work(self, git: Git) -> dict[str, dict[str, str]]:
        """Each session's refs."""
        found: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name, commit in (await git.refs(*SESSIONS_WORK, EARLIER, OTHER_REFS)).items():
            found[name.split("/")[3]][name] = commit
        return found

    async def _readable_work(self) -> dict[str, dict[str, dict[str, str]]]:
        """Each vigne's `_work`. A repository that is missing holds up no other."""
        found = {}
        for name, git in self._repositories.items():
            with contextlib.suppress(GitError):
                found[name] = await self._work(git)
        return found

    async def holding(
        self, ended: Iterable[Session], ignored_before: datetime, *, discard_work: bool
    ) -> dict[str, str]:
        """Why each of these must stay, for those that must."""
        work, reasons = await self._readable_work(), {}
        for session in ended:
            if session.vigne in self._repositories.keys() - work.keys():
                reasons[session.id] = f"git cannot read {self._vignes[session.vigne].path}"
            elif not session.host and Path(session.workspace).exists():
                reasons[session.id] = f"its workspace was left at {session.workspace}"
            elif not discard_work and (refs := work.get(session.vigne, {}).get(session.id)):
                reasons[session.id] = f"its work is saved at {max(refs)}"
            elif not discard_work and session.since >= ignored_before and self._has_expiring(session):
                reasons[session.id] = "its ignored files or drafts have not expired"
        return reasons

    def _has_expiring(self, session: Session) -> bool:
        # Drafts have no file, and a host's files are not here.
        return session.saved_ref.startswith(EXPIRING) or bool(self._ignored(session.id))

    async def saved_work(self, sessions: Collection[str]) -> list[str]:
        removed = []
        for name, work in (await self._readable_work()).items():
            git = self._repositories[name]
            used = (await git("worktree", "list", "--porcelain")).splitlines()
            refs = {n: c for id in sessions for n, c in work.get(id, {}).items() if f"branch {n}" not in used}
            removed += await self._delete(git, refs)
        return removed

    def _ignored(self, id: str) -> list[Path]:
        folders = (self._workers / id / name for name in (FOLDER, EARLIER_FOLDER))
        return [file for folder in folders if (file := folder / IGNORED_FILE).exists()]

    async def ignored_files(self, sessions: Collection[str]) -> list[Path]:
        """Remove the ignored files saved for these ended sessions, and the drafts of their merged commits."""
        files = [file for id in sorted(sessions) for file in self._ignored(id)]
        for git in self._repositories.values():
            with contextlib.suppress(GitError):
                refs = await git.refs(EXPIRING)
                await self._delete(git, {n: c for n, c in refs.items() if n.rpartition("/")[2] in sessions})
        for file in () if self._dry_run else files:
            file.unlink(missing_ok=True)
        return files

    async def checkpoints(self, live: Iterable[Session], before: datetime) -> list[str]:
        """Remove the checkpoints of sessions parked since then, but the newest, which the next undo needs."""
        removed = []
        for session in live:
            parked = (session.state, session.runtime) == (State.IDLE, Runtime.STOPPED)
            vigne = self._vignes.get(session.vigne)
            if vigne and parked and session.since < before and Path(session.workspace, ".git").exists():
                git = in_workspace(self._vignoble, session, vigne)
                with contextlib.suppress(GitError):
                    refs = await git.refs(checkpoints_of(session.id))
                    older = sorted(refs, key=lambda name: (len(name), name))[:-1]
                    removed += await self._delete(git, {name: refs[name] for name in older})
        return removed

    async def _delete(self, git: Git, refs: Mapping[str, str]) -> list[str]:
        if refs and not self._dry_run:
            await git("update-ref", "--stdin", stdin="".join(f"delete {n} {c}\n" for n, c in refs.items()))
        return list(refs)

    def folders(self, sessions: Iterable[str]) -> list[Path]:
        found = [folder for id in sessions if (folder := self._workers / id).is_dir()]
        for folder in () if self._dry_run else found:
            worktrees.delete(folder)
        return found

    async def prepared_workspaces(self) -> list[Path]:
        env = git_environment(self._vignoble.env)
        return await prepared.collect(self._vignoble.state, self._vignes, env, dry_run=self._dry_run)

    def logs(self, ended: Collection[str], before: datetime) -> list[Path]:
        """Remove old logs that nothing has open: rotated ones, and those of ended sessions."""
        closed = [
            *self._vignoble.logs.glob("*.log.*"),
            *(log for log in self._workers.glob("*/*.log*") if log.parent.name in ended),
        ]
        old = [log for log in sorted(closed) if log.stat().st_mtime < before.timestamp()]
        for log in () if self._dry_run else old:
            log.unlink(missing_ok=True)
        return old
