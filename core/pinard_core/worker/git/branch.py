"""Finding the agent's work, wherever it has left HEAD, and keeping the session's branch on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pinard_core.git.checkouts.worktrees import OPERATIONS, worktree_at
from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import PushProblem, Session

# By an entry's kind (changed, unmerged, untracked): how many words come before its path.
_WORDS = {"1": 8, "u": 10, "?": 1}


@dataclass(frozen=True)
class Status:
    # The branch that is checked out, by its short name.
    on: str
    # "" if that branch has no commit.
    head: str
    changed: tuple[str, ...]


def parse(entries: list[str]) -> Status:
    headers = dict(entry[2:].split(" ", 1) for entry in entries if entry[0] == "#")
    changed = tuple(entry.split(" ", _WORDS[entry[0]])[-1] for entry in entries if entry[0] != "#")
    return Status(headers["branch.head"], headers["branch.oid"].removeprefix("(initial)"), changed)


async def read(git: Git) -> Status:
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-unormal", "-z")
    return parse(await git.names("status", *options))


# The entries of a reflog that only visit a commit. Any other made it.
_VISIT = re.compile(
    r"$|checkout:|reset:|[bB]ranch:|clone:|[^:]*\((start|finish|abort|reset)\)|.*: [fF]ast-forward"
)
# The branch that a checkout left. A detached HEAD is named by its commit.
_LEFT = re.compile(r"checkout: moving from (?![0-9a-f]{40,} )(\S+) to ")


class Mendable(PinardError):
    """Something that the agent can put right."""

    def __init__(self, problem: PushProblem, text: str, dropped: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.problem, self.dropped = problem, tuple(dropped)


async def commits(git: Git, tip: str, *others: str) -> list[str]:
    """What `tip` has and the others lack. Those that are empty or do not exist are skipped."""
    return (await git("rev-list", "--ignore-missing", tip, "--not", *filter(None, others), "--")).split()


class Branch:
    def __init__(self, git: Git, session: Session) -> None:
        self._git = git
        self._session = session
        self.name = session.local_branch
        self.ref = f"refs/heads/{self.name}"
        # In a repository of its own, a branch named like the target is one more that the agent made.
        self._shares_refs = not session.sandboxed and session.workspace_plugin != "clone"
        targets = ("remotes/origin", "pinard/targets", *(["heads"] if self._shares_refs else []))
        # All that is not the session's own work.
        self.base = (
            session.target_ref,
            *(f"refs/{place}/{session.target}" for place in targets),
            *session.merged_heads,
        )
        # The size of HEAD's reflog when it last named no other branch, so that mere talk runs no git for it.
        self._stayed_until = 0

    def require_no_operation(self) -> None:
        git_folder = worktree_at(self._git).git_folder
        for marker, (operation, _) in OPERATIONS.items():
            if (git_folder / marker).exists():
                text = f"The workspace is in the middle of a {operation}, which must be finished or aborted."
                raise Mendable("workspace", text)

    async def require_rest(self) -> None:
        self.require_no_operation()
        if await self._git.answer("symbolic-ref", "-q", "HEAD") != self.ref:
            raise Mendable("workspace", f"The workspace is not on its branch, {self.name}.")

    async def move(self, commit: str) -> None:
        """Check the branch out at that commit. Uncommitted and ignored files stay, or it refuses."""
        how = ("-q", "--no-overwrite-ignore", "--no-recurse-submodules", "-B", self.name)
        if (finished := await self._git.attempt("checkout", *how, commit, "--")).code:
            files = [line.strip() for line in finished.errors.splitlines() if line.startswith("\t")]
            if not files:
                raise PinardError(f"Could not move {self.name}. {finished.errors.strip()}")
            raise Mendable(
                "workspace",
                f"{self.name} must move to {commit}, and files that are not committed are in the way: "
                f"{', '.join(files[:20])}. Commit them, or move them away.",
            )

    async def rejoin(self, status: Status, given: str) -> None:
        """Put HEAD back on the branch, with the commits made elsewhere. Refuses whatever is in doubt."""
        git, head = self._git, status.head
        where = "a detached HEAD" if status.on == "(detached)" else f"the branch {status.on}"
        astray = f"The workspace is on {where}, and only commits on {self.name} are delivered."
        if not head:
            raise Mendable("workspace", f"{astray} It has no commit.")
        reflog = await self._reflog()
        made = {commit for commit, action in reflog if not _VISIT.match(action)}
        renamed = f"Branch: renamed {self.ref} to "
        renames = [
            (commit, action.removeprefix(renamed)) for commit, action in reflog if action.startswith(renamed)
        ]
        existing = await git.commit_of(self.ref)
        tip = existing or (renames[0][0] if renames else await git.commit_of(given or head))
        if self._shares_refs and status.on == self._session.target and head in made:
            raise Mendable(
                "workspace", f"{astray} Move your commits there, and put {status.on} back as it was."
            )
        new = await commits(git, head, tip if existing or renames else given, *self.base)
        # In a worktree, the agent can check out the user's own unpushed branches.
        own = made.issuperset(new)
        if own and not await self._left_behind(tip, head):
            await git("update-ref", "-m", "reset: follow the agent", self.ref, head, existing)
            await git("symbolic-ref", "HEAD", self.ref)
            if not existing and renames and renames[0][1] == f"refs/heads/{status.on}":
                await git("update-ref", "-d", renames[0][1], head)
        elif tip and made.isdisjoint(new) and not status.changed:
            await self.move(tip)
        else:
            why = "Each has commits that the other lacks." if own else "It has commits from somewhere else."
            raise Mendable(
                "workspace",
                f"{astray} {why} Put the work that is to be delivered on {self.name}, and stay there.",
            )

    async def side_branches(self) -> tuple[str, ...]:
        """List the other branches on which the agent has committed changes that this one lacks."""
        file = worktree_at(self._git).git_folder / "logs/HEAD"
        size = file.stat().st_size if file.is_file() else 0
        if size and size == self._stayed_until:
            return ()
        reflog = await self._reflog()
        left = (_LEFT.match(action) for _, action in reflog)
        if not (names := {f"refs/heads/{found[1]}" for found in left if found} - {self.ref}):
            self._stayed_until = size
            return ()
        made = {commit for commit, action in reflog if not _VISIT.match(action)}
        tips = sorted((await self._git.refs(*names)).items())
        found = [name for name, tip in tips if tip in made and await self._left_behind(tip, self.ref)]
        return tuple(name.removeprefix("refs/heads/") for name in found)

    async def _reflog(self) -> list[tuple[str, str]]:
        """Each commit that HEAD has been at, newest first, and what took it there."""
        listed = await self._git("log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
        return [line.partition(" ")[::2] for line in listed.splitlines()]

    async def _left_behind(self, tip: str, head: str) -> bool:
        """Whether the branch has a change that HEAD lacks. A rebased copy counts as the same."""
        only = ("-1", "--ignore-missing", "--cherry-pick", "--left-only", "--no-merges", f"{tip}...{head}")
        return bool(tip and await self._git("rev-list", *only, "--not", *self.base, "--"))
