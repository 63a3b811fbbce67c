"""Where a repository holds sessions' work, for the verbs that look at it from outside the daemon."""

from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.model.sessions import Session
from pinard_core.sandbox.environment import git_environment

# In each, a session's name comes next.
SESSIONS_WORK = ("refs/heads/pinard", "refs/pinard/saved", "refs/pinard/kept", "refs/pinard/undone")


def in_workspace(vignoble: Vignoble, session: Session, vigne: Vigne) -> Git:
    """Give a git at the workspace, confined if the session is: its agent may have written the settings."""
    path, env = Path(session.workspace), vignoble.env
    sandbox = worktrees.sandbox_for(vignoble.root, env, vigne, path) if session.sandboxed else None
    return Git(path, git_environment(env), sandbox=sandbox)
