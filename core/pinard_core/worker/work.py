"""The worker's own use of git: what a turn left behind, and getting it to the forge."""

from pathlib import Path

from pinard_core.git import Git, GitError
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Session, Work
from pinard_core.model.text import Redactor, clip

_LISTED_FILES = 200


class Workspace:
    def __init__(self, session: Session, env: dict[str, str], redact: Redactor) -> None:
        self._session = session
        self._git = Git(Path(session.workspace), env)
        self._branch = f"refs/heads/{session.branch}"
        self._redact = redact

    async def has_left(self, commit: str) -> bool:
        """False if git cannot tell: stale feedback costs less than lost feedback."""
        try:
            return not (await self._git.commit_of("HEAD")).startswith(commit)
        except PinardError:
            return False

    async def commit(self, message: str) -> None:
        await self._git("add", "--all")
        if await self._git.answer("diff", "--cached", "--quiet") is None:
            git = await self._git.authored()
            await git("commit", "--quiet", "--file=-", stdin=message.strip() or self._session.title)

    async def hand_over(self, given: str) -> Work:
        """Push what is new. `given` is the newest commit that the forge has, and stays so on a failure."""
        work = Work(head=given)
        try:
            work = work.but(uncommitted=await self._uncommitted())
            checked_out, tip = (await self._git("rev-parse", "HEAD", self._branch, "--")).split()[:2]
            if tip != given and await self._is_own(tip):
                await self._push(tip, given)
                work = work.but(head=tip)
            if work.head:
                subject = await self._git("log", "-1", "--no-show-signature", "--format=%s", work.head, "--")
                work = work.but(subject=clip(self._redact(subject), 500))
            if checked_out != tip:
                raise PinardError(
                    f"The workspace has left the branch {self._session.branch}, and only commits on that "
                    "branch count. Tell the agent to bring its work back to it."
                )
        except PinardError as error:
            return work.but(push_error=self._redact(str(error)))
        return work

    async def _uncommitted(self) -> tuple[str, ...]:
        entries = await self._git.names("status", "--porcelain", "-z", "--no-renames", "-unormal")
        return tuple(self._redact(entry[3:]) for entry in entries[:_LISTED_FILES])

    async def _is_own(self, commit: str) -> bool:
        targets = (f"refs/{place}/{self._session.target}" for place in ("heads", "remotes/origin"))
        return bool(await self._git("rev-list", "-1", "--ignore-missing", commit, "--not", *targets, "--"))

    async def _push(self, commit: str, given: str) -> None:
        if not (url := self._session.push_url):
            return
        rest = ("--no-follow-tags", "--no-recurse-submodules", "--", url, f"{commit}:{self._branch}")
        try:
            await self._git("push", *rest)
        except GitError:
            if not given or await self._git.contains(commit, given):
                raise
            # The agent rewrote its history. The lease protects whatever someone else has pushed since.
            await self._git("push", f"--force-with-lease={self._branch}:{given}", *rest)
