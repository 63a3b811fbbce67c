"""The worker's own use of git: what a turn left behind, and getting it to the forge."""

import contextlib
import logging
from collections.abc import Awaitable, Callable, Collection

from pinard_core.git.remote import Remote, Renew, refusal_in
from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.forge import HELD, Leak
from pinard_core.model.messages import PUSH, REVERT, InboxMessage
from pinard_core.model.sessions import Session, Work
from pinard_core.model.text import Redactor, clip
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.sandbox.environment import as_author
from pinard_core.worker.git import branch as git_status
from pinard_core.worker.git import pushed, reverting
from pinard_core.worker.git.branch import Branch, Mendable, Status, commits

log = logging.getLogger(__name__)

_LISTED_FILES = 200
_MOST_OTHERS = 1000
_DROPPED_SHOWN = 30
_AFTER_MERGE = ("main_pipeline_failed", "tag_pipeline_failed")


class _Held(PinardError):
    def __init__(self, leaks: tuple[Leak, ...]) -> None:
        super().__init__(HELD)
        self.leaks = leaks


class _Outdated(PinardError):
    """The forge's branch is not where it was last seen."""


class Folder:
    """A conductor's workspace. It may lie inside someone's repository, so git must never run in it."""

    def __init__(self) -> None:
        self.others: tuple[str, ...] = ()
        self.news: list[str] = []

    async def catch_up(self, message: InboxMessage, given: str) -> tuple[InboxMessage, str]:
        return message, given

    async def is_outdated(self, message: InboxMessage) -> bool:
        return False

    async def revert(self, order: InboxMessage) -> bool:
        raise PinardError("A conductor has no repository, so there is nothing to revert.")

    async def open(self) -> None:
        pass

    async def has_new_commits(self, given: str) -> bool:
        return False

    async def hand_over(self, given: str, cleared: Collection[str]) -> Work:
        return Work()


class Workspace:
    def __init__(
        self,
        session: Session,
        git: Git,
        forge_env: dict[str, str],
        secrets: Collection[str],
        leave: Callable[[], Awaitable[None]] | None = None,
        renew: Renew | None = None,
    ) -> None:
        self._leave = leave
        self._session = session
        # Like the agent's own, its commits are signed as they leave.
        self._git = git.with_settings("commit.gpgsign=false")
        self._remote = Remote(session, git, forge_env, renew)
        self._branch = Branch(self._git, session)
        self._secrets = secrets
        self._redact = Redactor(secrets)
        self._checkpoints = Checkpoints(self._git, session)
        # By commit, for the last one that was asked about.
        self._subjects = {"": ""}
        # The last tip that had nothing to push.
        self._idle_at = ""
        # The forge's commit, as the workspace last took it in or pushed it.
        self._given = ""
        # As `Memory.others`. The caller keeps it between workers.
        self.others: tuple[str, ...] = ()
        # What the agent has yet to be told of the changes to its workspace. The caller empties it.
        self.news: list[str] = []

    async def open(self) -> None:
        await _if_possible(self._checkpoints.begin())

    async def catch_up(self, message: InboxMessage, given: str) -> tuple[InboxMessage, str]:
        """Follow the forge's branch, and fetch what feedback is about, since the agent cannot.

        Returns the message, with a word on whatever failed, and the newest commit that the forge has.
        """
        if not self._session.push_url or message.type == PUSH:
            return message, given
        self._given = given
        try:
            if message.type in (*_AFTER_MERGE, "merge_conflict", "target_fixed"):
                await self._remote.fetch_target()
            if (given or self._session.adopted) and await self._remote.tip() not in ("", given):
                await self._follow()
            if message.type in _AFTER_MERGE:
                await self._start_afresh(message.commit)
        except PinardError as error:
            note = f"Pinard could not bring your workspace up to date first. {self._redact(str(error))}"
            if message.type in (None, "commit", REVERT):
                # These are not Pinard's own words. The next push is checked against the forge all the same.
                self.news += [note] if isinstance(error, Mendable) else []
                return message, self._given
            # With no commit, it is not dropped for being about one that the workspace lacks.
            return message.but(message=f"{message.message}\n\n{note}", commit=""), self._given
        return message, self._given

    async def is_outdated(self, message: InboxMessage) -> bool:
        """Whether a failed check is of an earlier commit. In doubt it is not: lost feedback costs more."""
        if message.type == "pipeline_failed" and message.commit:
            with contextlib.suppress(PinardError):
                return not (await self._git.commit_of("HEAD")).startswith(message.commit)
        return False

    async def has_new_commits(self, given: str) -> bool:
        """Whether the branch has a commit that neither the forge nor the target has. In doubt, it has not."""
        known = filter(None, (self._session.target_ref, given, *self._session.merged_heads))
        with contextlib.suppress(PinardError):
            return bool(await self._git("rev-list", "-1", "--ignore-missing", "HEAD", "--not", *known, "--"))
        return False

    async def revert(self, order: InboxMessage) -> bool:
        git = self._git.with_env(**as_author({}, self._session.author))
        return await reverting.revert(git, order, self._session.target_ref)

    async def hand_over(self, given: str, cleared: Collection[str]) -> Work:
        """Push what is new. `given` is the newest commit that the forge is known to have.

        The next message waits for this, so a turn that was only talk costs as few runs of git as it can.
        """
        work, clean_at, self._given = Work(), "", given
        try:
            status = await git_status.read(self._git)
            work = work.but(uncommitted=self._listed(status))
            tip = await self._tip(status)
            if tip not in (given, self._idle_at) and await self.is_own(tip):
                await self._push(tip, cleared)
            elif status.on == self._branch.name and not status.changed:
                clean_at = self._idle_at = tip
            if self._given == given and given not in ("", tip):
                work = work.but(withdrawn=not await self.is_own(tip) and await self.is_own(given))
        except PinardError as error:
            work = work.but(push_error=self._redact(str(error)))
            if isinstance(error, _Held):
                work = work.but(leaks=error.leaks)
            elif isinstance(error, Mendable):
                work = work.but(push_problem=error.problem, dropped=error.dropped)
        with contextlib.suppress(PinardError):
            work = work.but(subject=await self._subject(self._given))
            work = work.but(side_branches=tuple(map(self._redact, await self._branch.side_branches())))
        # After the push, which may bring in someone else's commits.
        await _if_possible(self._checkpoints.add(clean_at))
        return work.but(head=self._given)

    async def described(self, head: str, leaks: tuple[Leak, ...]) -> Work:
        uncommitted = self._listed(await git_status.read(self._git))
        work = Work(head=head, subject=await self._subject(head), uncommitted=uncommitted)
        return work.but(push_error=HELD, leaks=leaks) if leaks else work

    async def screen(self, commit: str, given: str, cleared: Collection[str]) -> tuple[Leak, ...]:
        """The secrets that stop a push of this commit. With none, its LFS objects are sent ahead."""
        if not self._session.push_url:
            return ()
        contents = await self._remote.read(commit, given, self._secrets, cleared)
        if contents.lfs_objects and not contents.leaks:
            await self._remote.push_lfs(contents.lfs_objects, given)
        return contents.leaks

    async def _tip(self, status: Status) -> str:
        """The branch's commit, once HEAD is on it again."""
        branch = self._branch
        branch.require_no_operation()
        if status.head and status.on == branch.name:
            return status.head
        await branch.rejoin(status, self._given)
        self.news.append(f"Pinard put your workspace back on {branch.name}, with your commits. Stay on it.")
        return await self._git.commit_of(branch.ref)

    async def _subject(self, commit: str) -> str:
        if commit not in self._subjects:
            line = await self._git("log", "-1", "--no-show-signature", "--format=%s", commit, "--")
            self._subjects = {"": "", commit: clip(self._redact(line), 500)}
        return self._subjects[commit]

    def _listed(self, status: Status) -> tuple[str, ...]:
        return tuple(map(self._redact, status.changed[:_LISTED_FILES]))

    async def is_own(self, commit: str) -> bool:
        return bool(await commits(self._git, commit, *self._branch.base))

    async def _push(self, tip: str, cleared: Collection[str]) -> None:
        """Push the tip. Each push names the commit that it replaces, so none undoes a newer one."""
        if not self._session.push_url:
            self._given = await self._ready(tip, cleared)
            return
        try:
            await self._push_once(tip, cleared, self._given)
        except _Outdated:
            theirs = await self._follow()
            await self._push_once(await self._git.commit_of(self._branch.ref), cleared, theirs)

    async def _ready(self, tip: str, cleared: Collection[str]) -> str:
        """The commit to push. Signing comes first, so that a person's leave names commits that last."""
        if (commit := await self._remote.signed(tip, self._given)) != tip:
            await self._git("update-ref", "-m", "pinard: sign", self._branch.ref, commit, tip)
        if leaks := await self.screen(commit, self._given, cleared):
            raise _Held(leaks)
        return commit

    async def _push_once(self, tip: str, cleared: Collection[str], lease: str) -> None:
        if lease and self.others:
            await self._keep_others(tip, lease, cleared)
        commit = await self._ready(tip, cleared)
        if self._leave:
            await self._leave()
        try:
            await self._remote.push(commit, lease=lease)
        except GitError as error:
            if "(stale info)" in error.words:
                raise _Outdated(f"{self._session.branch} keeps changing on the forge.") from error
            if "(branch is currently checked out)" in error.words:
                raise PinardError(
                    f"{self._session.branch} is checked out in the project's repository or one of its "
                    "worktrees, so it cannot be moved. Run `git switch --detach` there."
                ) from error
            if refusal := refusal_in(error.words):
                raise Mendable("refused", f"The forge refused the push:\n{refusal}") from error
            raise PinardError(f"The forge could not be reached, or gave no access:\n{error.words}") from error
        self._given = commit

    async def _keep_others(self, tip: str, lease: str, cleared: Collection[str]) -> None:
        found = await pushed.dropped_others(self._git, lease, tip, self.others, self._branch.base)
        if not (dropped := {commit: who for commit, who in found.items() if commit not in cleared}):
            return
        if await self._remote.tip() != lease:
            raise _Outdated(f"{self._session.branch} keeps changing on the forge.")
        shown = list(dropped.items())[:_DROPPED_SHOWN]
        lines = (f"{commit[:12]} {clip(who.split(' ', 2)[-1], 100)}" for commit, who in shown)
        text = "The branch's history was rewritten without these commits, which someone else pushed:"
        raise Mendable("drops", "\n".join((text, *lines, "They must be put back.")), [c for c, _ in shown])

    async def _follow(self) -> str:
        """Take in what was done to the branch on the forge. Returns its commit there, or "" if it is gone."""
        git, branch = self._git, self._branch
        if (theirs := await self._remote.fetch_branch()) in ("", self._given):
            return theirs
        # An update by the forge brings commits of the target, which are nobody's work on this branch.
        with contextlib.suppress(ConfigError):
            await self._remote.fetch_target()
        given = self._given and await git.commit_of(self._given)
        tip = await git.commit_of(branch.ref)
        # An adopted branch starts with its author's commits.
        known = [] if self._session.adopted and not given else list(filter(None, (given, tip)))
        own = {who for each in known for who in (await pushed.identities(git, each, *branch.base)).values()}
        new = (await pushed.identities(git, theirs, given, *branch.base)).values()
        edits = await pushed.edits_by_others(git, given, theirs, own, branch.base) if given else []
        others = dict.fromkeys((*self.others, *edits, *(who for who in new if who not in own)))
        self.others = tuple(others)[-_MOST_OTHERS:]
        await pushed.take_in(git, branch, given, theirs)
        if await git.commit_of(branch.ref) != tip:
            self.news.append(
                f"{self._session.branch} was changed on the forge, and Pinard updated your workspace. "
                "Files and commit ids may differ from what you last saw."
            )
        self._given = theirs
        return theirs

    async def _start_afresh(self, merged: str) -> None:
        """Move the branch to the target, unless it has work that was not merged."""
        git, ref, target = self._git, self._branch.ref, self._session.target_ref
        # The forge may have rebased what it was given before it merged that.
        rebased = merged and not await git.commit_of(merged)
        if not await commits(git, ref, target, self._given if rebased else merged):
            await self._branch.require_rest()
            await self._branch.move(await git.commit_of(target))
            self.others = ()


async def _if_possible(checkpoint: Awaitable[None]) -> None:
    """Make a checkpoint, or only log why not: a turn's work counts for more than the means to undo it."""
    try:
        await checkpoint
    except (PinardError, OSError) as error:
        log.warning("No checkpoint was made. %s", error)
