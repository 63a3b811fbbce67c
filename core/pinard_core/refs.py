"""Where a repository holds sessions' work."""

from pinard_core.git import Git

# In each, a session's name comes next.
SESSIONS_WORK = ("refs/heads/pinard", "refs/pinard/saved", "refs/pinard/kept", "refs/pinard/undone")


async def refs_in(git: Git, *prefixes: str) -> dict[str, str]:
    """Each ref's commit, by its name."""
    listed = await git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(map(str.split, listed.splitlines()))
