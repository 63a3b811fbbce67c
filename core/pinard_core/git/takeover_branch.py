"""The branch in a person's own clone on which they have a session's work.

Nothing here runs the agent's code, or replaces a commit or a file that exists only in the clone.
"""

import os
import re
from pathlib import Path

from pinard_core.git import lfs, patches, saved
from pinard_core.git.checkouts import update
from pinard_core.git.checkouts.changes import changes_between, parents
from pinard_core.git.checkouts.obstacles import Blocked
from pinard_core.git.checkouts.worktrees import operation_in, worktree_at, worktrees_of
from pinard_core.git.remote import fetch_from
from pinard_core.git.runner import Git, unquoted
from pinard_core.git.worktrees import common_folder
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.workspaces.takeovers import BRANCH_PREFIX, branch_for
from pinard_core.system.files import write_through

_JOURNAL = "switch.json"
_LFS = re.compile(r"(\S*/)?git[- ]lfs ")


async def clone_around(project: Git, folder: Path) -> Path:
    """The top of the clone that holds the folder, if it shares history with the project. Else the project."""
    if top := (await project.at(folder).attempt("rev-parse", "--show-toplevel")).output.rstrip("\n"):
        clone = project.at(Path(top))
        # Both ways, since either may be shallow.
        for one, other in ((clone, project), (project, clone)):
            first = await one.attempt("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
            if not first.code and await other.commit_of(first.output.strip()):
                return clone.folder
    return project.folder.resolve()


class TakeoverBranch:
    def __init__(self, git: Git, session: str, notes: Path, *, checked_out: bool) -> None:
        self._git = git
        self.folder, self.name, self.checked_out = git.folder, branch_for(session), checked_out
        self._ref = f"refs/heads/{self.name}"
        # The commit at which the branch was put. It moves together with the branch.
        self._taken = f"refs/pinard/taken/{session}"
        # Decides the update of the checkout, and exists only during that.
        self._switching = f"refs/pinard/switching/{session}"
        self._journal = notes / _JOURNAL
        # Lists what git did not track before the switch. That is the person's, and never goes to the agent.
        self._own_list = notes / f"{session}.untracked"

    @staticmethod
    async def notes_folder(clone: Git) -> Path:
        return await common_folder(clone) / "pinard-takeovers"

    @classmethod
    async def open(cls, clone: Git, session: str) -> "TakeoverBranch":
        """Find the branch in whichever worktree has it, and settle any switch that was cut short."""
        notes, ref = await cls.notes_folder(clone), f"refs/heads/{branch_for(session)}"
        if (journal := notes / _JOURNAL).exists():
            # It may have been another worktree's, and HEAD is moved where git runs.
            (folder,) = update.Update.model_validate_json(journal.read_bytes()).folders
            await update.settle(clone.at(folder) if folder.exists() else clone, journal)
        using = [each.folder for each in await worktrees_of(clone) if each.uses(ref)]
        return cls(clone.at(using[0]) if using else clone, session, notes, checked_out=bool(using))

    async def check(self, handed_back: str, commit: str = "") -> None:
        """Refuse if moving the branch to the commit would lose something. The commit may not be known yet."""
        git, folder = self._git, BRANCH_PREFIX.rstrip("/")
        if await git.commit_of(f"refs/heads/{folder}"):
            raise Refused(f"The branch {folder} in {self.folder} is in the way of {self.name}. Rename it.")
        tip, taken = await git.commit_of(self._ref), await git.commit_of(self._taken)
        if not tip or (taken and commit in ("", taken)):
            return
        if tip not in (commit, taken, handed_back and await git.commit_of(f"{handed_back}^1")):
            raise Refused(
                f"{self.name} in {self.folder} has commits that were not handed back. Rename it with "
                f"`git branch -m {self.name} NAME` and try again. You can then cherry-pick them."
            )
        if self.checked_out:
            await self._replaceable(handed_back)

    async def place(self, project: Git, commit: str, handed_back: str, *, target: str, vignoble: Path) -> str:
        """Put the branch at the commit unless it was put there before, and switch to it if that is safe.

        `target` is the project's ref that the work builds on. Returns why it did not switch, or "".
        """
        git = self._git
        await _copy(project, git, commit, target)
        await self.check(handed_back, commit)
        tip = await git.commit_of(self._ref) if await git.commit_of(self._taken) == commit else ""
        if tip and self.checked_out:
            return ""
        refs = {self._ref: tip or commit, self._taken: commit}
        try:
            await self._note_own_files()
            present = await self._replaceable(handed_back)
            await self._check_nothing_runs(present.commit, refs[self._ref], vignoble)
            await self._switch(refs, present)
        except PinardError as error:
            if self.checked_out:
                raise
            await git.update_refs(refs, "-m", "pinard: checkout")
            return str(error)
        return ""

    async def send(self, project: Git, taken: str) -> tuple[str, list[str]]:
        """Commit the branch's state, and give that to the project. Also returns the files left out.

        The state is "" if the branch is gone, or was never put at `taken`.
        """
        git, tip = self._git, await self._git.commit_of(self._ref)
        if not tip or await git.commit_of(self._taken) != taken:
            return "", []
        if self.checked_out:
            captured, left_out = await self._capture()
            state = captured.commit
        else:
            state, left_out = await saved.of_commit(git, tip, self._ref), []
        await _copy(git, project, state, taken)
        return state, left_out

    async def forget(self) -> None:
        """Note that the takeover is over. The branch and its files stay."""
        await self._git.update_refs({self._taken: "", self._switching: ""})

    async def _replaceable(self, handed_back: str) -> saved.Captured:
        """The checkout's state. Raises Blocked if it has anything that is nowhere else."""
        git, (captured, _) = self._git, await self._capture()
        if not captured.position.on:
            raise Blocked(f"{self.folder} is on no branch, so its commit could be lost.")
        if captured.uncommitted and not (
            handed_back
            and await git.commit_of(handed_back)
            and await saved.fingerprint(git, handed_back) == await saved.fingerprint(git, captured.commit)
        ):
            raise Blocked(f"{self.folder} has uncommitted changes. Commit or stash them.")
        return captured

    async def _capture(self) -> tuple[saved.Captured, list[str]]:
        git, worktree = self._git, worktree_at(self._git)
        if operation := operation_in(worktree):
            raise Blocked(operation)
        own = self._own()
        untracked = {
            unquoted(name): name for name in await _lines(git, "ls-files", "-o", "--exclude-standard")
        }
        # A name that ends in a slash is a nested repository.
        left_out = {n for n in untracked if n.endswith("/") or not own.isdisjoint((n, *parents(n)))}
        if left_out and self.checked_out and await git.commit_of(self._taken):
            # The agent's files become untracked when the person takes its last commit apart.
            left_out -= {*map(unquoted, await _lines(git, "ls-tree", "-r", "--name-only", self._taken))}
        new = [quoted for name, quoted in untracked.items() if name not in left_out]
        captured = await saved.capture(git, self.folder, worktree.git_folder, self._ref, new)
        if captured.position.conflicts:
            raise Blocked(f"Files in {self.folder} have conflicts. Resolve them.")
        return captured, [os.fsencode(name).decode(errors="replace") for name in sorted(left_out)]

    def _own(self) -> set[str]:
        return {*os.fsdecode(self._own_list.read_bytes()).split("\0")} if self._own_list.exists() else set()

    async def _note_own_files(self) -> None:
        """Ignored files are noted too, since the agent's `.gitignore` may not ignore them."""
        listed = await _lines(self._git, "status", "--porcelain", "-uall", "--ignored=matching")
        # On the branch, the other untracked files are those that were handed back.
        marks, own = (("!! ",), self._own()) if self.checked_out else (("!! ", "?? "), set())
        own |= {unquoted(entry[3:]).rstrip("/") for entry in listed if entry.startswith(marks)}
        write_through(self._own_list, os.fsencode("\0".join(sorted(own))))

    async def _check_nothing_runs(self, old: str, new: str, vignoble: Path) -> None:
        """Raise Blocked if the agent's files would take effect merely by being checked out."""
        changes, own = await changes_between(self._git, old, new), self._own()
        # Such as `.venv/bin`, which may be on the PATH of every shell, and of Pinard.
        if folders := {each for c in changes if not c.old for each in own.intersection(parents(c.name))}:
            risk = f"adds files to {min(folders)}/, which git ignores here and programs may run from"
        elif vignoble.is_relative_to(self.folder) and any(
            (self.folder / c.name).is_relative_to(vignoble) for c in changes
        ):
            risk = f"changes files in {vignoble}, from which Pinard takes its settings"
        elif name := await _filter_for(self._git, new):
            risk = f"uses your git filter '{name}', which may run the agent's code"
        else:
            return
        raise Blocked(
            f"The work {risk}. Read the change first. Then `git worktree add FOLDER {self.name}` checks it "
            "out in a new folder."
        )

    async def _switch(self, refs: dict[str, str], present: saved.Captured) -> None:
        git, tip = self._git, refs[self._ref]
        step = update.Update(
            reason="pinard: checkout",
            folders=(self.folder,),
            old=present.commit,
            new=tip,
            staged=tip,
            ref=self._switching,
            was="",
            to=tip,
            then=refs,
            head=self._ref,
        )
        await git.update_refs({self._switching: ""})
        await update.apply(git, self._journal, step)
        await git.update_refs({self._switching: ""})
        if not self.checked_out:
            # `git switch -` finds the way back by these words.
            moving = f"checkout: moving from {present.position.on.removeprefix('refs/heads/')} to {self.name}"
            await git("symbolic-ref", "-m", moving, "HEAD", self._ref)


async def _copy(source: Git, into: Git, commit: str, since: str) -> None:
    """Copy a commit from one repository to another, with the LFS files that are new since the other."""
    await fetch_from(source, into, commit)
    if ((common := await common_folder(source)) / "lfs/objects").exists():
        span = ("--ignore-missing", commit, "--not", since, "--")
        added = await source(*patches.LOG, "--diff-merges=1", "-G^oid sha256:", *span)
        lines = (f"{line}\n" for line in added.split("\n"))
        await lfs.carry(common.parent, into, {*map(lfs.object_in, patches.additions(lines))})


async def _lines(git: Git, *listing: str) -> list[str]:
    """What git lists, with paths quoted, so that any name survives as text."""
    return [line for line, _ in await git.entries(*listing)]


async def _filter_for(git: Git, commit: str) -> str:
    """One of the clone's filters, other than Git LFS, that the commit's files use. Else ""."""
    listed = await git.answer("config", "-z", "--get-regexp", r"^filter\..*\.(smudge|clean|process)$") or ""
    settings = (entry.partition("\n") for entry in listed.split("\0") if entry)
    names = {key[len("filter.") : key.rindex(".")] for key, _, line in settings if not _LFS.match(line)}
    if not names:
        return ""
    with git.scratch() as (git, scratch):
        git = git.with_env(GIT_INDEX_FILE=f"{scratch}/index")
        await git("read-tree", commit)
        files = await git("ls-files", "-z")
        found = await git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=files)
    return min(names.intersection(found.split("\0")[2::3]), default="")
