"""What one `git status` says of a workspace."""

from dataclasses import dataclass

from pinard_core.git.runner import Git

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
