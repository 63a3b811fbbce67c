"""Finding all that exists only in one workspace. Removal and backups both save what this lists."""

import asyncio
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pinard_core.git import lfs, saved, worktrees
from pinard_core.git.checkouts.worktrees import OPERATIONS
from pinard_core.git.checkpoints import undone_of
from pinard_core.git.remote import fetch_from
from pinard_core.git.runner import Git, both
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import MB
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.removal import KEPT, OTHER_REFS, over_limit, some_of
from pinard_core.plugins.workspaces import inventory
from pinard_core.plugins.workspaces.inventory import Files, contents
from pinard_core.plugins.workspaces.tarballs import Part

WORK_FILE, IGNORED_FILE = "work.tar", "ignored.tar"
# In a git folder: what a new workspace has anyway, or a commit holds. All else there is saved.
_MADE_ANEW = re.compile(
    r"HEAD|(shared)?index.*|packed-refs|commondir|gitdir|locked|shallow|config.*|hooks|lfs|branches|description"
    r"|info/(?!exclude$).*|objects/info|FETCH_HEAD|AUTO_MERGE|COMMIT_EDITMSG|gc\..*|fsmonitor.*|[^/]*\.lock"
)
# In a git folder: a stopped operation, or the repositories of submodules and worktrees that the agent added.
_UNFINISHED = {*OPERATIONS, "MERGE_AUTOSTASH", "modules", "worktrees", "refs"}
_ALTERNATES = "/objects/info/alternates"
_ID = re.compile(rb"\b(?!0{40})[0-9a-f]{7,64}\b")
_READ_BYTES = 64 * MB
_REPACK_SECONDS = 1800


@dataclass
class OnlyHere:
    git_folder: Path
    path: Path
    captured: saved.Captured
    # The newest commits among those that any ref, reflog or stopped operation names and `captured` lacks.
    left_behind: list[str] = field(default_factory=list)
    # A separate repository's own refs, other than branches.
    refs: list[str] = field(default_factory=list)
    # Of its git folder: reflogs, and whatever is under way.
    state: Files = field(default_factory=dict)
    # Nested repositories with all their files, and tracked files that git was told not to look at.
    work: Files = field(default_factory=dict)
    nested: list[str] = field(default_factory=list)
    ignored: Files = field(default_factory=dict)
    # Why some of it cannot be saved, for people.
    too_large: list[str] = field(default_factory=list)

    @property
    def unfinished(self) -> bool:
        """Whether it has work besides commits and ignored files."""
        stopped = any(name.partition("/")[0] in _UNFINISHED for name in contents(self.state))
        return self.captured.uncommitted or stopped or bool(self.work or self.refs)

    @property
    def tarballs(self) -> dict[str, list[Part]]:
        """What each tar file is to hold, by its name."""
        work = [
            Part("git", self.git_folder, self.state, ["modules"]),
            Part("files", self.path, self.work, self.nested),
        ]
        ignored = [Part("files", self.path, self.ignored)]
        return {WORK_FILE: work} | ({IGNORED_FILE: ignored} if contents(self.ignored) else {})


async def find(project: Git, session: Session, git_folder: Path, into: Git) -> OnlyHere:
    """List a workspace, and give its commits to the repository `into`, which for a worktree is `project`."""
    path, branch = Path(session.workspace), f"refs/heads/{session.local_branch}"
    if git_folder.is_symlink():
        raise PinardError(f"{git_folder} is a link, so Pinard cannot tell what it would lose.")
    separate = git_folder == path / ".git"
    outer = project.at(path) if separate else project
    git = outer.with_env(GIT_DIR=str(git_folder))
    found = OnlyHere(git_folder, path, await saved.capture(outer, path, git_folder, branch))
    # Another worktree's index can name objects that nothing else does.
    skipped = {"refs"} | (set() if (git_folder / "worktrees").is_dir() else {"objects"}) if separate else ()
    found.state = await asyncio.to_thread(
        inventory.under, git_folder, lambda name: name in skipped or _MADE_ANEW.fullmatch(name)
    )
    await both(_list_files(found, git, project.at(path)), _list_commits(found, git, project, branch))
    _apply_limits(found)
    if separate:
        await _fetch(found, session, outer, into)
    return found


async def _list_commits(found: OnlyHere, git: Git, project: Git, branch: str) -> None:
    named = await asyncio.to_thread(_ids_in, found.git_folder, found.state)
    if found.git_folder == found.path / ".git":
        own = await _own_refs(git, project)
        found.refs = [name for name in own if not name.startswith("refs/heads/")]
        named |= set(own.values())
    else:
        named |= await _in_shared_reflogs(git, branch)
    found.left_behind = await _newest(git, named, found.captured.commit)


async def _in_shared_reflogs(git: Git, branch: str) -> set[str]:
    """A worktree's commits in its branch's reflog, and the stashes that were made on that branch."""
    walk = ("log", "--walk-reflogs", "--no-show-signature", "--ignore-missing", "--format=%H %gD %gs")
    lines = (
        line.split(" ", 2) for line in (await git(*walk, branch, "refs/stash", "--")).split("\n") if line
    )
    made_on = f"on {branch.removeprefix('refs/heads/')}:".lower()
    return {id for id, log, why in lines if log.startswith(branch) or made_on in why.lower()}


async def _list_files(found: OnlyHere, git: Git, inside: Git) -> None:
    if not (path := found.path).exists():
        return
    tree = await inventory.names_in(git, "ls-tree", "-r", "--full-tree", found.captured.commit)
    index = await inventory.names_in(git.at(path).with_env(GIT_WORK_TREE=str(path)), "ls-files", "-sv")
    # With `assume-unchanged` or `skip-worktree`, git does not see an edit.
    hidden = {name for fields, name in index if fields[0].islower() or fields[0] == "S"}
    set_up = inventory.set_up_of(path)
    listed = await asyncio.to_thread(inventory.take, path, tree, hidden)
    for folder, files in listed.nested.items():
        new = inventory.new_since(set_up, files)
        if not contents(files):
            continue
        if inventory.is_altered(set_up, folder, files) or await _has_untracked(inside.at(path / folder), new):
            found.nested.append(folder)
        else:
            found.ignored |= _outside_git(new)
    if borrowing := [name for each in found.nested for name in listed.nested[each] if _borrows(name)]:
        for name in borrowing:
            # What it borrows goes with the workspace, so it gets a copy.
            repository = inside.with_env(GIT_DIR=str(path / name.removesuffix(_ALTERNATES)))
            await repository("repack", "-adkq", within=_REPACK_SECONDS)
        listed = await asyncio.to_thread(inventory.take, path, tree, hidden)
    for folder in found.nested:
        found.work |= {name: stamp for name, stamp in listed.nested[folder].items() if not _borrows(name)}
    for name, stamp in inventory.new_since(set_up, listed.loose).items():
        (found.work if name in hidden else found.ignored)[name] = stamp
    if found.git_folder != path / ".git" and (path / ".git").is_dir():
        raise PinardError(f"{path} was a worktree, and has been made a repository of its own.")


def _borrows(name: str) -> bool:
    return name.endswith(f"/.git{_ALTERNATES}")


def _outside_git(files: Files) -> Files:
    return {name: stamp for name, stamp in files.items() if ".git" not in name.split("/")}


async def _has_untracked(nested: Git, new: Files) -> bool:
    """Whether the files that a nested repository has gained are more than ignored ones."""
    if not contents(_outside_git(new)):
        return False
    finished = await nested.attempt("status", "--porcelain", "-unormal", "--ignore-submodules=none")
    return bool(finished.code or finished.output)


def _apply_limits(found: OnlyHere) -> None:
    def sizes(files: Files, within: str = "") -> dict[str, int]:
        return {within + name: stamp.size for name, stamp in contents(files).items()}

    if why := over_limit("ignored files", sizes(found.ignored)):
        found.too_large.append(why)
        found.ignored = {}
    if why := over_limit("nested repositories", sizes(found.work) | sizes(found.state, ".git/")):
        found.too_large.append(why)
        found.work, found.nested, found.state = {}, [], {}


def _ids_in(git_folder: Path, state: Files) -> set[str]:
    """Every word in git's own files that could name a commit. No operation's format need then be known."""
    ids = set()
    for name, stamp in state.items():
        if stat.S_ISREG(stamp.mode) and not name.startswith(("modules/", "objects/", "rr-cache/")):
            if stamp.size > _READ_BYTES:
                raise PinardError(f"{some_of([name])} in {git_folder} is over {_READ_BYTES // MB} MB.")
            with inventory.opened(git_folder / name, stamp) as file:
                ids |= {id.decode() for id in _ID.findall(file.read())}
    return ids


async def _own_refs(clone: Git, project: Git) -> dict[str, str]:
    """A separate repository's refs, less Pinard's, symbolic ones and copies of the project's."""
    listed = await clone("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
    lines = (line.split(" ") for line in listed.split("\n") if line)
    refs = {name: id for name, id, leads_to in lines if not leads_to}
    theirs = await project.refs("refs/tags", "refs/remotes")
    return {n: id for n, id in refs.items() if theirs.get(n) != id and not n.startswith("refs/pinard/")}


async def _newest(git: Git, ids: Iterable[str], known: str) -> list[str]:
    """The fewest commits that lead to all the commits among `ids` which `known` does not lead to."""
    asked = "".join(f"{id}^{{commit}}\n" for id in ids)
    answers = (await git("cat-file", "--batch-check=%(objectname)", stdin=asked)).splitlines()
    commits = "".join(f"{line}\n" for line in answers if " " not in line)
    lines = (await git("rev-list", "--parents", "--stdin", f"^{known}", stdin=commits)).splitlines()
    parents = {id for line in lines for id in line.split()[1:]}
    return [id for line in lines if (id := line.split()[0]) not in parents]


async def _fetch(found: OnlyHere, session: Session, clone: Git, into: Git) -> None:
    undone = undone_of(session.id)
    wanted = (
        *(found.captured.commit, *found.left_behind, f"+{undone}/*:{undone}/*"),
        *(f"+refs/heads/*:{KEPT}/{session.id}/*", f"^refs/heads/{session.local_branch}"),
        *(f"^{session.target_ref}", *(f"+{n}:{OTHER_REFS}/{session.id}{n[4:]}" for n in found.refs)),
    )
    await lfs.carry(found.path, into)
    await into.update_refs(dict.fromkeys(await into.refs(f"{OTHER_REFS}/{session.id}"), ""))
    # Pruned, or a `fix` that was kept earlier would leave no room for `fix/login`.
    async with worktrees.worktrees_lock(into):
        await fetch_from(clone, into, *wanted, prune=True)
