"""Sessions' work, as git objects: all that a fresh clone of each vigne would lack."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import Git, GitError
from pinard_core.host.environment import git_environment
from pinard_core.model.checkpoints import undone_of
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.sessions import Session
from pinard_core.plugins.workspaces import checkout, saved
from pinard_core.refs import SESSIONS_WORK, in_workspace
from pinard_core.remote import fetch_from

_PACK_SECONDS = 3600
# A file can vanish while git reads it.
_TRIES = 3
_GATHERED = "refs/pinard/backup"
# Checkpoints are dropped whenever a workspace is made anew.
_OURS = (*SESSIONS_WORK, "refs/pinard/targets")


async def _objects(git: Git) -> Path:
    return await checkout.common_folder(git) / "objects"


def _seeing(git: Git, folders: Iterable[Path]) -> Git:
    quoted = (json.dumps(str(folder), ensure_ascii=False) for folder in folders)
    return git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.pathsep.join(quoted))


class Gathering:
    """One vigne's work. It changes no branch, index or file of a workspace."""

    def __init__(self, vignoble: Vignoble, vigne: Vigne, scratch: Path) -> None:
        self._vignoble, self._vigne, self._scratch = vignoble, vigne, scratch
        self._git = Git(vigne.path, git_environment(vignoble.env))
        self.refs: dict[str, str] = {}

    async def add_refs(self, sessions: Iterable[Session]) -> None:
        """The local forge merges into branches that no server has."""
        targets = {f"refs/heads/{self._vigne.default_branch}", *(s.target_ref for s in sessions)}
        self.refs |= await self._git.refs(*_OURS, *(() if self._vigne.repo else targets))

    async def add_workspace(self, session: Session, folder: Path) -> None:
        for tries_left in reversed(range(_TRIES)):
            # One that is being made or removed holds nothing that the refs do not.
            if (folder / "workspace-disposable").exists() or not Path(session.workspace, ".git").exists():
                return
            try:
                refs = await self._capture(session)
            except (PinardError, OSError):
                if not tries_left:
                    raise
            else:
                if not (folder / "workspace-disposable").exists():
                    self.refs |= refs
                return

    async def _capture(self, session: Session) -> dict[str, str]:
        path, branch = Path(session.workspace), f"refs/heads/{session.local_branch}"
        name, kept = f"refs/pinard/saved/{session.id}", f"refs/pinard/kept/{session.id}"
        if not session.sandboxed and (entry := await checkout.entry_of(self._git, path)):
            work = await saved.capture(self._git, path, entry, branch)
            return {name: work.commit} if work.uncommitted or work.position.on != branch else {}
        clone, undone = in_workspace(self._vignoble, session, self._vigne), undone_of(session.id)
        await clone("update-ref", _GATHERED, (await saved.capture(clone, path, path / ".git", branch)).commit)
        wanted = (f"+{_GATHERED}:{name}", f"+{undone}/*:{undone}/*", f"+refs/heads/*:{kept}/*")
        store = await self._store()
        await fetch_from(clone, store, *wanted, f"^{branch}", f"^{session.target_ref}")
        return await store.refs(name, kept, undone)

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
    """That the repository and the backup together have all of the work."""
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
        await git.attempt("read-tree", "-m", "-u", "HEAD")
    return differing
