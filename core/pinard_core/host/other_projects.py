"""Copies of the projects that a session reads besides its own.

A copy has only what is committed on the default branch. The person's checkout may hold secrets and drafts.
"""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from pinard_core.git.remote import Remote
from pinard_core.git.runner import Git
from pinard_core.git.worktrees import delete, worktrees_lock
from pinard_core.model.sessions import Session
from pinard_core.sandbox.environment import git_environment
from pinard_core.worker.session.assignment import OTHER_PROJECTS, Assignment

# Git's record of each copy, so that a later launch writes only what has changed.
_INDEXES = "project-indexes"
_SETTINGS = ("core.sparseCheckout=false", "core.splitIndex=false", "submodule.recurse=false")


async def newest_commit(
    session: Session, repository: Path, env: Mapping[str, str], forge_env: Mapping[str, str]
) -> str:
    """The tip of that session's target, as the forge has it."""
    git = Git(repository, git_environment(env))
    if session.push_url:
        async with worktrees_lock(git):
            await Remote(session, git, forge_env).fetch_target()
    return await git("rev-parse", "--verify", session.target_ref)


async def copy(assignment: Assignment) -> None:
    for other in assignment.job.other_projects:
        folder, index = assignment.folder_of(other), assignment.folder / _INDEXES / other.name
        for each in (folder, index.parent):
            each.mkdir(parents=True, exist_ok=True)
        # The session's processes have been stopped, so a killed git left this.
        Path(f"{index}.lock").unlink(missing_ok=True)
        git = Git(other.repository, assignment.git_env, _SETTINGS)
        apart = git.with_env(GIT_INDEX_FILE=str(index), GIT_WORK_TREE=str(folder), GIT_LFS_SKIP_SMUDGE="1")
        await apart("read-tree", "--reset", "-u", other.commit)


async def remove(folder: Path) -> None:
    """Delete the copies in a session's own folder."""
    for each in (folder / _INDEXES, folder / OTHER_PROJECTS):
        if each.exists():
            await asyncio.to_thread(delete, each)
