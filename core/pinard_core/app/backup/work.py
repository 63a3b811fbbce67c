"""Sessions' work, as git objects: all that a fresh clone of each vigne would lack."""

import asyncio
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import saved, worktrees
from pinard_core.git.checkpoints import undone_of
from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.removal import EARLIER, EXPIRING, KEPT, OTHER_REFS, SAVED
from pinard_core.plugins.workspaces import only_here, saved_work, tarballs
from pinard_core.plugins.workspaces.inventory import contents
from pinard_core.plugins.workspaces.refs import SESSIONS_WORK, in_workspace
from pinard_core.sandbox.environment import git_environment

_PACK_SECONDS = 3600
# A file can vanish while git reads it.
_TRIES = 3
# Checkpoints are dropped whenever a workspace is made anew.
_OURS = (*SESSIONS_WORK, EXPIRING, EARLIER, OTHER_REFS, "refs/pinard/targets")


async def _objects(git: Git) -> Path:
    return await worktrees.common_folder(git) / "objects"


def _seeing(git: Git, folders: Iterable[Path]) -> Git:
    quoted = (json.dumps(str(folder), ensure_ascii=False) for folder in folders)
    return git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.pathsep.join(quoted))


class Gathering:
    """One vigne's work. It changes no branch, index or file of a workspace."""

    def __init__(self, vignoble: Vignoble, vigne: Vigne, scratch: Path) -> None:
        self._vignoble, self._vigne, self._scratch = vignoble, vigne, scratch
        self._git = Git(vigne.path, git_environment(vignoble.env))
        self.refs: dict[str, str] = {}
        # Those taken from workspaces, which are newer than any of the same name in the repository.
        self._live: dict[str, str] = {}
        scratch.parent.mkdir(parents=True, exist_ok=True)

    async def add_refs(self, sessions: Iterable[Session]) -> None:
        """The local forge merges into branches that no server has."""
        targets = {f"refs/heads/{self._vigne.default_branch}", *(s.target_ref for s in sessions)}
        self.refs |= await self._git.refs(*_OURS, *(() if self._vigne.repo else targets)) | self._live

    async def add_workspace(self, session: Session, folder: Path, copy: Path) -> list[str]:
        """Save it as a removal would, with `copy` for the session's folder. Returns what was too large."""
        if session.host:
            # Its path is one of another machine.
            return []
        for tries_left in reversed(range(_TRIES)):
            # One that is being made or removed holds nothing that has not been saved.
            if (folder / "workspace-disposable").exists() or not Path(session.workspace, ".git").exists():
                break
            try:
                with tempfile.TemporaryDirectory(dir=self._scratch.parent) as scratch:
                    refs, too_large = await self._capture(session, files := Path(scratch, saved_work.FOLDER))
                    if (folder / "workspace-disposable").exists():
                        break
                    self._live |= refs
                    worktrees.delete(copy / saved_work.FOLDER)
                    if files.exists():
                        copy.mkdir(parents=True, exist_ok=True)
                        files.rename(copy / saved_work.FOLDER)
                    return too_large
            except (PinardError, OSError):
                if not tries_left:
                    raise
        return []

    async def _capture(self, session: Session, files: Path) -> tuple[dict[str, str], list[str]]:
        path = Path(session.workspace)
        entry = None if session.sandboxed else await worktrees.entry_of(self._git, path)
        project = in_workspace(self._vignoble, session, self._vigne).at(self._git.folder)
        store = self._git if entry else await self._store()
        found = await only_here.find(project, session, entry or path / ".git", store)
        on_its_branch = found.captured.position.on == f"refs/heads/{session.local_branch}"
        if entry and on_its_branch and not (found.unfinished or found.left_behind or contents(found.ignored)):
            return {}, found.too_large
        for name, parts in found.tarballs.items():
            await asyncio.to_thread(tarballs.write, files / name, parts)
        refs = await store.refs(f"{KEPT}/{session.id}", f"{OTHER_REFS}/{session.id}", undone_of(session.id))
        refs[f"{SAVED}/{session.id}"] = await saved.with_history(store, found.captured, found.left_behind)
        return refs, found.too_large

    async def _store(self) -> Git:
        """A repository for what only clones have. It borrows the vigne's objects."""
        if not self._scratch.exists():
            form = await self._git("rev-parse", "--show-object-format")
            await self._git("init", "-q", "--bare", f"--object-format={form}", self._scratch)
            (self._scratch / "objects/info/alternates").write_text(f"{await _objects(self._git)}\n")
        return self._git.at(self._scratch)

    async def pack(self, folder: Path) -> None:
        # Only the default branch is sure to be in a fresh clone: others get deleted and rewritten.
        default = self._vigne.default_branch
        copies = f"refs/remotes/*/{default}", f"refs/pinard/targets/{default}"
        served = await self._git.refs(*copies) if self._vigne.repo else {}
        lines = [*self.refs.values(), *(f"^{commit}" for commit in served.values())]
        (folder / "pack").mkdir(parents=True)
        git = _seeing(self._git, [await _objects(self._git), *self._scratch.glob("objects")])
        await git.with_env(GIT_OBJECT_DIRECTORY=str(folder))(
            *("pack-objects", "-q", "--revs", "--non-empty", folder / "pack/pack"),
            stdin="".join(f"{line}\n" for line in lines),
            within=_PACK_SECONDS,
        )


async def check(git: Git, folder: Path, refs: dict[str, str]) -> None:
    """Refuse unless the repository and the backup together have all of the work."""
    if not (git.folder / ".git").exists() and not (git.folder / "HEAD").exists():
        raise Refused(
            f"There is no repository at {git.folder}. Clone it there or, if it has no server, `git init` it."
        )
    try:
        await _seeing(git, [folder] if folder.exists() else [])(
            *("rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"),
            stdin="".join(f"{commit}\n" for commit in refs.values()),
            within=_PACK_SECONDS,
        )
    except GitError as error:
        raise Refused(
            f"{git.folder} lacks commits that the work builds on. Run `git fetch` there. ({error.words})"
        ) from None


async def put_back(git: Git, folder: Path, refs: dict[str, str], aside: str) -> list[str]:
    """No ref that exists is moved. Returns those that lack the backup's commit, which goes under `aside`."""
    packs = await _objects(git) / "pack"
    # The index goes last: git sees a pack by it.
    for file in (*folder.glob("pack/*.pack"), *folder.glob("pack/*.idx")):
        if not (packs / file.name).exists():
            shutil.copyfile(file, draft := packs / f"tmp_{file.name}")
            draft.replace(packs / file.name)
    present, unborn = await git.refs(), not await git.commit_of("HEAD")
    updates, differing = {}, []
    for name, commit in refs.items():
        if name not in present:
            updates[name] = commit
        elif present[name] != commit and not await git.contains(present[name], commit):
            updates[name.replace("refs", aside, 1)] = commit
            differing.append(name)
    await git("update-ref", "--stdin", stdin="".join(f"update {n} {c}\n" for n, c in updates.items()))
    if unborn and await git.commit_of("HEAD"):
        # It overwrites no file that is there.
        nothing = await git("hash-object", "-t", "tree", "--stdin", stdin="")
        await git.attempt("read-tree", "-m", "-i", nothing, "HEAD")
        await git.attempt("checkout-index", "-a", "-u", "-q")
    return differing
