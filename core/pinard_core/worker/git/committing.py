"""Commits what an agent left uncommitted, through the repository's hooks, as the agent itself would."""

import os
import shlex
import tempfile
from pathlib import Path

from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.text import Redactor, clip, first_few, printable, tail
from pinard_core.sandbox.environment import as_author
from pinard_core.sandbox.shell import shell
from pinard_core.worker.permissions.pending import PendingRequests
from pinard_core.worker.session.assignment import Assignment

_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_SECONDS = 600
_HOOK_SHOWN = 2000
_OUTPUT_SHOWN = 2500


async def commit(git: Git, assignment: Assignment, permissions: PendingRequests, message: str) -> None:
    if assignment.job.session.conducts:
        raise PinardError("A conductor has no repository, so there is nothing to commit.")
    if conflicts := await git.names("diff", "--name-only", "--diff-filter=U", "-z"):
        named = clip(", ".join(conflicts), 500)
        raise PinardError(f"Nothing was committed: {named} must have its conflicts resolved. Tell the agent.")
    await git("add", "--all")
    if not (changed := await git.names("diff", "--cached", "--name-only", "-z")):
        return
    # Not the task, which may be private: a commit's subject can become the merge request's title.
    message = printable(message).strip() or clip(printable(f"Change {', '.join(first_few(changed, 2))}"), 200)
    author = assignment.job.session.author
    git = git.with_env(**as_author({}, author))
    git, redact = (await git.authored()).with_settings("commit.gpgsign=false"), Redactor(assignment.secrets)
    words = ("commit", "--quiet", f"--message={message}")
    if not assignment.confined:
        if not (hooks := await _hooks(git)):
            await git(*words)
            return
        if assignment.job.vigne.permissions is None:
            shown = redact("\n\n".join(map(_shown, hooks)))
            if not await permissions.ask("run the repository's commit hooks, unconfined", shown):
                raise PinardError("Nothing was committed: nobody allowed the commit hooks to run.")
    command = shlex.join(["git", *(word for setting in git.settings for word in ("-c", setting)), *words])
    # The agent is still running in its own home, where it could lay a link under Pinard's writes.
    with tempfile.TemporaryDirectory(dir=assignment.folder, ignore_cleanup_errors=True) as scratch:
        sandbox = assignment.sandbox and assignment.sandbox.but(own_home=Path(scratch, "home"))
        finished = await shell(
            command, git.folder, as_author(assignment.agent_env, author), _SECONDS, sandbox
        )
    if finished.code:
        output = tail(redact(finished.output).strip(), _OUTPUT_SHOWN)
        raise PinardError(f"The commit was refused. Tell the agent to mend the cause.\n{output}")


async def _hooks(git: Git) -> list[Path]:
    # The last is Pinard's own, which turns hooks off.
    named = (await git.names("config", "-z", "--type=path", "--get-all", "core.hooksPath"))[:-1]
    folder = git.folder / (named[-1] if named else f"{await git('rev-parse', '--git-common-dir')}/hooks")
    return [hook for name in _HOOKS if (hook := folder / name).is_file() and os.access(hook, os.X_OK)]


def _shown(hook: Path) -> str:
    with hook.open(errors="replace") as text:
        start = text.read(_HOOK_SHOWN)
        return f"{hook}:\n{printable(start).strip()}" + ("\n…" if text.read(1) else "")
