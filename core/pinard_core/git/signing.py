"""Signs commits as the user's own git would. An agent has no key, so its commits are signed as they leave."""

from collections.abc import Sequence

from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import Refused
from pinard_core.system.processes import TimedOut

# Long enough to touch a hardware key, or to type a passphrase into a desktop's prompt.
_SECONDS = 60
_PEOPLE = {
    "GIT_AUTHOR_NAME": "%an",
    "GIT_AUTHOR_EMAIL": "%ae",
    "GIT_AUTHOR_DATE": "@%ad",
    "GIT_COMMITTER_NAME": "%cn",
    "GIT_COMMITTER_EMAIL": "%ce",
    "GIT_COMMITTER_DATE": "@%cd",
}


class SigningFailed(Refused):
    def __init__(self, why: str) -> None:
        super().__init__(
            "The project's git signs commits, and signing failed. Unlock the key, or start Pinard where "
            f"`git commit -S` works with no terminal. {why}"
        )


async def is_wanted(git: Git) -> bool:
    return await git.answer("config", "--type=bool", "commit.gpgsign") == "true"


async def commit_tree(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    """Make a signed commit."""
    try:
        return await git.commit_tree(tree, parents, message, "-S", within=_SECONDS)
    except GitError as error:
        raise SigningFailed(error.words) from error
    except TimedOut as error:
        raise SigningFailed(f"It had no answer within {_SECONDS} s.") from error


async def signed(git: Git, tip: str, others: Sequence[str]) -> str:
    """The tip, once each commit that `others` lack is signed. Trees, people, dates and messages stay."""
    listed = await git(
        "rev-list", "--topo-order", "--reverse", "--ignore-missing", tip, "--not", *others, "--"
    )
    copies: dict[str, str] = {}
    for commit in listed.split():
        header = (await git("cat-file", "commit", commit)).partition("\n\n")[0].split("\n")
        parents = [line.split()[1] for line in header if line.startswith("parent ")]
        if copies.keys() & parents or not any(line.startswith("gpgsig") for line in header):
            copies[commit] = await _copy(git, commit, [copies.get(parent, parent) for parent in parents])
    return copies.get(tip, tip)


async def _copy(git: Git, commit: str, parents: Sequence[str]) -> str:
    git = git.with_settings("i18n.commitEncoding=UTF-8")
    form = "--format=" + "%n".join((*_PEOPLE.values(), "%B"))
    shown = await git(
        "show", "-s", "--no-show-signature", "--encoding=UTF-8", "--date=raw", form, commit, "--"
    )
    *people, message = shown.split("\n", len(_PEOPLE))
    theirs = git.with_env(**dict(zip(_PEOPLE, people, strict=True)))
    return await commit_tree(theirs, f"{commit}^{{tree}}", parents, message)
