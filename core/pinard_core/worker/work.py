"""The worker's own use of git: what a turn left behind, and getting it to the forge."""

import contextlib
import logging
from collections.abc import Awaitable, Callable, Collection

from pinard_core.git import Git, GitError
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Leak
from pinard_core.model.leaks import HELD
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session, Work
from pinard_core.model.text import Redactor, clip
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.remote import Remote
from pinard_core.worker import git_status, reverting
from pinard_core.worker.git_status import Status

log = logging.getLogger(__name__)

_LISTED_FILES = 200
_BEFORE_MERGE = ("pipeline_failed", "review_comment", "bot_comment", "merge_conflict", "target_fixed")
_AFTER_MERGE = ("main_pipeline_failed", "tag_pipeline_failed")


class _Held(PinardError):
    def __init__(self, leaks: tuple[Leak, ...]) -> None:
        super().__init__(HELD)
        self.leaks = leaks


class Folder:
    """A conductor's. It may lie inside someone's repository, so git must never run in it."""

    async def catch_up(self, message: InboxMessage, given: str) -> tuple[InboxMessage, str]:
        return message, given

    async def is_outdated(self, message: InboxMessage) -> bool:
        return False

    async def revert(self, order: InboxMessage) -> bool:
        raise PinardError("A conductor has no repository, so there is nothing to revert.")

    async def open(self) -> None:
        pass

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
    ) -> None:
        self._leave = leave
        self._session = session
        # Like the agent's own, its commits are signed as they leave.
        self._git = git.with_settings("commit.gpgsign=false")
        self._remote = Remote(session, git, forge_env)
        self._branch = f"refs/heads/{session.local_branch}"
        self._secrets = secrets
        self._redact = Redactor(secrets)
        self._checkpoints = Checkpoints(self._git, session)
        # By commit, for the last one that was asked about.
        self._subjects = {"": ""}
        # The last tip that had nothing to push.
        self._idle_at = ""

    async def open(self) -> None:
        await _if_possible(self._checkpoints.begin())

    async def catch_up(self, message: InboxMessage, given: str) -> tuple[InboxMessage, str]:
        """Fetch what feedback is about, since the agent cannot.

        Returns the message, with a word on whatever failed, and the newest commit that the forge has.
        """
        if not self._session.push_url:
            return message, given
        try:
            if message.type in (*_AFTER_MERGE, "merge_conflict", "target_fixed"):
                await self._remote.fetch_target()
            if message.type in _AFTER_MERGE:
                await self._start_afresh(message.commit)
            elif message.type in _BEFORE_MERGE:
                given = await self._bring_in(given)
        except PinardError as error:
            note = f"Pinard could not bring your workspace up to date first. {self._redact(str(error))}"
            # With no commit, it is not dropped for being about one that the workspace lacks.
            return message.but(message=f"{message.message}\n\n{note}", commit=""), given
        return message, given

    async def is_outdated(self, message: InboxMessage) -> bool:
        """False if git cannot tell: stale feedback costs less than lost feedback."""
        if message.type == "pipeline_failed" and message.commit:
            with contextlib.suppress(PinardError):
                return not (await self._git.commit_of("HEAD")).startswith(message.commit)
        return False

    async def revert(self, order: InboxMessage) -> bool:
        return await reverting.revert(self._git, order, self._session.target_ref)

    async def hand_over(self, given: str, cleared: Collection[str]) -> Work:
        """Push what is new. `given` is the newest commit that the forge has, and stays so on a failure.

        The next message waits for this, so a turn that was only talk costs as few runs of git as it can.
        """
        work, clean_at = Work(head=given), ""
        try:
            status = await git_status.read(self._git)
            work = work.but(uncommitted=self._listed(status))
            checked_out, tip = await self._head_and_tip(status)
            if tip not in (given, self._idle_at) and await self.is_own(tip):
                work = work.but(head=await self._push(tip, given, cleared))
            elif status.on == self._session.local_branch and not status.changed:
                clean_at = self._idle_at = tip
            work = work.but(subject=await self._subject(work.head))
            if checked_out != tip:
                raise PinardError(
                    f"The workspace has left the branch {self._session.local_branch}, and only commits on "
                    "that branch count. Tell the agent to bring its work back to it."
                )
        except PinardError as error:
            leaks = error.leaks if isinstance(error, _Held) else ()
            work = work.but(push_error=self._redact(str(error)), leaks=leaks)
        # After the push, which may bring in someone else's commits.
        await _if_possible(self._checkpoints.add(clean_at))
        return work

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

    async def _head_and_tip(self, status: Status) -> list[str]:
        if status.head and status.on == self._session.local_branch:
            return [status.head, status.head]
        return (await self._git("rev-parse", "HEAD", self._branch, "--")).split()[:2]

    async def _subject(self, commit: str) -> str:
        if commit not in self._subjects:
            line = await self._git("log", "-1", "--no-show-signature", "--format=%s", commit, "--")
            self._subjects = {"": "", commit: clip(self._redact(line), 500)}
        return self._subjects[commit]

    def _listed(self, status: Status) -> tuple[str, ...]:
        return tuple(map(self._redact, status.changed[:_LISTED_FILES]))

    async def is_own(self, commit: str) -> bool:
        places = ("heads", "remotes/origin", "pinard/targets")
        targets = (f"refs/{place}/{self._session.target}" for place in places)
        return await self._has_more(commit, *targets, *self._session.merged_heads)

    async def _has_more(self, commit: str, *others: str) -> bool:
        return bool(await self._git("rev-list", "-1", "--ignore-missing", commit, "--not", *others, "--"))

    async def _push(self, commit: str, given: str, cleared: Collection[str]) -> str:
        """Returns what was pushed, which includes anything that someone else had pushed first."""
        commit = await self._ready(commit, given, cleared)
        if not self._session.push_url:
            return commit
        try:
            await self._push_once(commit)
        except GitError:
            if given and not await self._git.contains(commit, given):
                # The agent rewrote its history. The lease protects whatever someone else has pushed since.
                await self._push_once(commit, lease=given)
            elif await self._bring_in(given) == given:
                raise
            else:
                commit = await self._ready(await self._git.commit_of(self._branch), given, cleared)
                await self._push_once(commit)
        return commit

    async def _ready(self, tip: str, given: str, cleared: Collection[str]) -> str:
        """The commit to push. Signing comes first, so that a person's leave names commits that last."""
        if (commit := await self._remote.signed(tip, given)) != tip:
            # A rebase that is under way could not finish on a branch that has moved.
            await self._require_rest()
            await self._git("update-ref", "-m", "pinard: sign", self._branch, commit, tip)
        if leaks := await self.screen(commit, given, cleared):
            raise _Held(leaks)
        return commit

    async def _push_once(self, commit: str, *, lease: str = "") -> None:
        if self._leave:
            await self._leave()
        await self._remote.push(commit, lease=lease)

    async def _bring_in(self, given: str) -> str:
        """Take in what someone else has pushed to the branch. Returns the forge's newest commit."""
        theirs, tip = await self._remote.fetch_branch(), await self._git.commit_of(self._branch)
        if not theirs or theirs == given or await self._git.contains(tip, theirs):
            return theirs or given
        try:
            await self._require_rest()
            if await self._has_more(tip, theirs, *filter(None, [given])) and await self.is_own(tip):
                await self._merge(theirs)
            else:
                await self._git("reset", "-q", "--keep", theirs)
        except PinardError as error:
            raise PinardError(
                f"Someone else has pushed to {self._session.branch}, and the agent must merge their commit "
                f"{theirs} into its branch. {error}"
            ) from error
        return theirs

    async def _merge(self, commit: str) -> None:
        git = await self._git.authored()
        try:
            await git("merge", "-q", "--ff", "-m", f"Merge what was pushed to {self._session.branch}", commit)
        except GitError:
            await git.attempt("merge", "--abort")
            raise

    async def _start_afresh(self, merged: str) -> None:
        """Move the branch to the target, unless it has work that was not merged."""
        if not await self._has_more(self._branch, self._session.target_ref, *filter(None, [merged])):
            await self._require_rest()
            await self._git("reset", "-q", "--keep", self._session.target_ref)

    async def _require_rest(self) -> None:
        on = await self._git.answer("symbolic-ref", "-q", "HEAD")
        if on != self._branch or await self._git.commit_of("MERGE_HEAD"):
            raise PinardError("The workspace is on another branch, or in the middle of a merge.")


async def _if_possible(checkpoint: Awaitable[None]) -> None:
    """A turn's work counts for more than the means to undo it."""
    try:
        await checkpoint
    except (PinardError, OSError) as error:
        log.warning("No checkpoint was made. %s", error)
