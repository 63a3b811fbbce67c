"""What a session's removed workspace left: refs in the project's repository, and tar files in its own folder.

The refs are listed in `model/workspaces/removal.py`. The folder `saved` has `work.tar`, with nested
repositories and git's own state, `ignored.tar`, which expires, and `words`, which is what people are told.
"""

import asyncio
import contextlib
from collections.abc import Iterable
from pathlib import Path

from pinard_core.git import saved, worktrees
from pinard_core.git.checkpoints import undone_of
from pinard_core.git.runner import Git
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.removal import EARLIER, EXPIRING, KEPT, OTHER_REFS, SAVED, saved_at, some_of
from pinard_core.plugins.workspaces import tarballs
from pinard_core.plugins.workspaces.inventory import contents
from pinard_core.plugins.workspaces.only_here import IGNORED_FILE, WORK_FILE, OnlyHere
from pinard_core.system.files import sync_path, write_through

FOLDER, EARLIER_FOLDER = "saved", "saved-earlier"
_WORDS = "words"
_PACK_SECONDS = 3600
# How far back a merged commit is looked for, to tell that another is only a draft of it.
_RECENT_COMMITS = 1000
# An amend, a rebase and a signature all leave these as they were.
_SAME_COMMIT = ("--no-show-signature", "--format=%at %ae %s", "--ignore-missing")


def words_in(folder: Path) -> str:
    """What to tell people of the last removal, given the session's folder."""
    file = folder / FOLDER / _WORDS
    return file.read_text(encoding="utf-8") if file.exists() else ""


class SavedWork:
    def __init__(self, git: Git, session: Session, folder: Path) -> None:
        """`git` is at the project's repository, and `folder` is the session's own."""
        self._git, self._session = git, session
        self.folder, self._earlier_folder = folder / FOLDER, folder / EARLIER_FOLDER
        self.lasting, self.expiring, self.earlier = (
            f"{kind}/{session.id}" for kind in (SAVED, EXPIRING, EARLIER)
        )

    async def ref(self) -> str:
        """The ref that a restore would start from, or ""."""
        refs = await self._git.refs(self.lasting, self.expiring)
        return next((name for name in (self.lasting, self.expiring) if name in refs), "")

    async def is_merged(self, *commits: str) -> bool:
        return not await self._git(
            "rev-list", "-1", "--ignore-missing", *commits, "--not", *self._merged, "--"
        )

    async def save(self, found: OnlyHere, *, missing: bool = False) -> None:
        """Return only once all of it is on the disk, and has been read back."""
        position = found.captured.position
        merged = not found.unfinished and await self.is_merged(position.head, position.branch)
        abandoned, drafts = await self._left_behind(found.left_behind) if merged else (False, False)
        ignored = contents(found.ignored)
        ref = self.lasting if abandoned or not merged else self.expiring if drafts or ignored else ""
        files = found.tarballs if ref else {}
        for name, parts in files.items():
            await asyncio.to_thread(tarballs.write, self.folder / name, parts)
            await asyncio.to_thread(tarballs.check, self.folder / name, parts)
        updates = dict.fromkeys((self.lasting, self.expiring), "")
        if ref:
            updates[ref] = await saved.with_history(
                self._git, found.captured, found.left_behind, merged=merged
            )
        await self._git.update_refs(updates)
        for name in {WORK_FILE, IGNORED_FILE} - files.keys():
            (self.folder / name).unlink(missing_ok=True)
        await self._make_durable()
        if missing:
            await self.say_missing()
        else:
            await self._say(self._words(ref, found))

    async def say_missing(self) -> None:
        refs = await self._git.refs(self.lasting, self.earlier)
        await self._say(
            f"Its workspace was missing from {self._session.workspace}, so Pinard could not save "
            "what was only there."
            + "".join(f" What it does have is at {ref}." for ref in sorted(refs, reverse=True)[:1])
        )

    async def unpack(self, workspace: Git, git_folder: Path) -> list[str]:
        """Put back the nested repositories, git's state and the ignored files. Returns those it renamed."""
        folders = {"files": workspace.folder, "git": git_folder}
        if (file := self.folder / WORK_FILE).exists():
            await asyncio.to_thread(tarballs.unpack, file, folders)
        if not (file := self.folder / IGNORED_FILE).exists():
            return []
        tracked = set(await workspace.names("ls-files", "-z"))
        return await asyncio.to_thread(tarballs.unpack, file, folders, tracked)

    async def set_aside(self) -> None:
        """A workspace has it all again. It stays until the next removal, as a power cut could undo that."""
        if ref := await self.ref():
            commit = await self._git.commit_of(ref)
            await self._git.update_refs({self.earlier: commit, self.lasting: "", self.expiring: ""})
        if self.folder.exists():
            if ref or not self._earlier_folder.exists():
                await asyncio.to_thread(worktrees.delete, self._earlier_folder)
                self.folder.rename(self._earlier_folder)
            await asyncio.to_thread(worktrees.delete, self.folder)

    async def drop_earlier(self) -> None:
        if self._earlier_folder.exists():
            await self._git.update_refs({self.earlier: ""})
            await asyncio.to_thread(worktrees.delete, self._earlier_folder)

    @property
    def _merged(self) -> list[str]:
        """Revisions for all that has been merged. Some may not exist."""
        places = [self._session.target_ref]
        if (request := self._session.merge_request) and request.seen.state == "merged":
            # A server's target has moved since it was fetched, and after a squash never has these commits.
            places += request.heads
        return places

    async def _left_behind(self, commits: list[str]) -> tuple[bool, bool]:
        """Whether they lead to work that was never merged, and whether to any unmerged commit at all."""
        if not commits:
            return False, False
        known = (*self._merged, *self._session.merged_heads)
        elsewhere = (*known, f"--glob={undone_of(self._session.id)}")
        if not (own := await self._git("log", *_SAME_COMMIT, *commits, "--not", *elsewhere, "--")):
            return False, False
        merged = await self._git("log", *_SAME_COMMIT, f"-{_RECENT_COMMITS}", *known, "--")
        return not set(own.split("\n")) <= set(merged.split("\n")), True

    async def _make_durable(self) -> None:
        """Write the session's objects as one pack, check it, and sync it and the refs.

        git does not sync the loose objects that an agent or a checkpoint wrote, nor any folder.
        """
        git, session = self._git, self._session
        own = (f"{kind}/{session.id}" for kind in (SAVED, EXPIRING, KEPT, OTHER_REFS))
        if not (refs := await git.refs(*own, undone_of(session.id))):
            return
        common, target = await worktrees.common_folder(git), await git.commit_of(session.target_ref)
        wanted = "".join(f"{line}\n" for line in (*refs.values(), *([f"^{target}"] if target else [])))
        options = ("-q", "--revs", "--non-empty", "--missing=allow-promisor", "--window=0")
        packs = common / "objects/pack"
        names = await git("pack-objects", *options, packs / "pack", stdin=wanted, within=_PACK_SECONDS)
        files = [packs / f"pack-{name}.{kind}" for name in names.split() for kind in ("pack", "idx")]
        for pack in files[::2]:
            await git("verify-pack", pack, within=_PACK_SECONDS)
        files += (common / name for name in (*refs, f"refs/heads/{session.local_branch}", "packed-refs"))
        await asyncio.to_thread(_sync, common, [*files, *common.glob("reftable/*")])

    def _words(self, ref: str, found: OnlyHere) -> str:
        ignored = contents(found.ignored)
        if not (ignored or found.nested):
            drafts = f"It had no unmerged work. Drafts of its commits are at {ref} until they expire."
            return drafts if ref == self.expiring and self._session.ending == "killed" else ""
        words = [saved_at(ref)] if ref == self.lasting else []
        if found.nested:
            words.append(f"Its nested repositories ({some_of(found.nested)}) are saved for a restore.")
        if ignored:
            words.append(
                f"Its ignored files ({some_of(ignored)}) are saved for a restore, "
                "until `pinard gc` expires them."
            )
        return " ".join(words)

    async def _say(self, words: str) -> None:
        await asyncio.to_thread(write_through, self.folder / _WORDS, words.encode())


def _sync(top: Path, files: Iterable[Path]) -> None:
    """Those of the files that exist, and each folder from there up to `top`."""
    for path in {each for file in files for each in (file, *file.parents) if each.is_relative_to(top)}:
        with contextlib.suppress(FileNotFoundError):
            sync_path(path)
