"""A commit's submodules, and a repository outside the sandbox that has each one's objects."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pinard_core.git.remote import FETCH
from pinard_core.git.runner import Git, GitError
from pinard_core.git.worktrees import worktrees_lock
from pinard_core.model.errors import PinardError
from pinard_core.model.names import digest
from pinard_core.plugins.workspaces.source import Source

_FETCH_SECONDS = 1800


@dataclass(frozen=True)
class Submodule:
    path: str
    commit: str
    # The rest is from the base commit, and empty if that has no such submodule. Addresses are fetched
    # with the user's credentials, so none may come from an agent.
    base: str = ""
    name: str = ""
    url: str = ""


async def listed(parent: Source, commit: str, base: str) -> list[Submodule]:
    """Those of `commit`, but for any that `update = none` leaves out of a normal checkout."""
    wanted = await _declared(parent.git, commit)
    trusted = wanted if base == commit else await _declared(parent.git, base)
    found = []
    for path, (pinned, _, _) in wanted.items():
        pinned_before, name, settings = trusted.get(path, ("", "", {}))
        own = {key: parent.config.get(f"submodule.{name}.{key}") for key in ("url", "update")}
        if (own["update"] or settings.get("update")) != "none":
            url = own["url"] or resolved(settings.get("url", ""), _address(parent))
            found.append(Submodule(path, pinned, pinned_before, name, url))
    return found


async def source_of(parent: Source, module: Submodule, forge_env: Mapping[str, str]) -> Source:
    """The user's own clone of it if that has the commit, or else one that Pinard keeps and fetches into."""
    if not module.base:
        raise PinardError("It is not on the target branch, and Pinard fetches only those that are.")
    bare = parent.git.with_settings("safe.bareRepository=all")
    for folder in (parent.git_folder / "modules" / module.name, parent.git.folder / module.path / ".git"):
        with contextlib.suppress(GitError):
            if (folder / "objects").is_dir() and await _has(bare.at(folder), module):
                return await Source.read(bare.at(folder))
    folder = parent.git_folder / "pinard/modules" / digest(module.url, 16)
    git = bare.at(folder)
    async with worktrees_lock(git):
        folder.mkdir(parents=True, exist_ok=True)
        form = parent.config.get("extensions.objectformat", "sha1")
        await git("init", "-q", "--bare", "--template=", f"--object-format={form}")
        if not await _has(git, module):
            await git("config", "--", "remote.origin.url", module.url)
            # As `git submodule` does, so that git's limits on a submodule's protocol hold.
            await _fetch(git.with_env(**forge_env, GIT_PROTOCOL_FROM_USER="0"), module)
    return await Source.read(git)


def resolved(url: str, parent: str) -> str:
    """Make an address whole. One that begins with ./ or ../ is relative to the parent repository's."""
    if not url.startswith(("./", "../")):
        return url
    joint, parent = "/", parent.rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == ".." and (parts := re.fullmatch(r"(.*)([/:])[^/:]+", parent)):
            parent, joint = parts[1], parts[2]
    return parent + joint + url


def _address(repository: Source) -> str:
    return repository.config.get("remote.origin.url", str(repository.git.folder))


async def _fetch(git: Git, module: Submodule) -> None:
    branches = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
    await git(*FETCH, "origin", *branches, within=_FETCH_SECONDS)
    for commit in {module.commit, module.base}:
        if not await git.commit_of(commit):
            await git(*FETCH, "origin", f"{commit}:refs/pinard/pinned/{commit}", within=_FETCH_SECONDS)


async def _has(git: Git, module: Submodule) -> bool:
    return all([await git.commit_of(commit) for commit in {module.commit, module.base}])


async def _declared(git: Git, commit: str) -> dict[str, tuple[str, str, dict[str, str]]]:
    """By path: the commit that it is pinned to, and its name and settings in `.gitmodules`."""
    named: dict[str, dict[str, str]] = {}
    with contextlib.suppress(GitError):
        for entry in await git.names(
            "config", "-z", "--list", "--no-includes", f"--blob={commit}:.gitmodules"
        ):
            if parts := re.fullmatch(r"submodule\.(.+)\.(\w+)\n(.*)", entry):
                named.setdefault(parts[1], {})[parts[2]] = parts[3]
    names = {each["path"]: name for name, each in named.items() if "path" in each and _is_plain(name, each)}
    if not names:
        return {}
    entries = await git.with_env(GIT_LITERAL_PATHSPECS="1").names("ls-tree", "-z", commit, "--", *names)
    pins = (re.fullmatch(r"160000 commit (\w+)\t(.*)", entry) for entry in entries)
    return {pin[2]: (pin[1], names[pin[2]], named[names[pin[2]]]) for pin in pins if pin and pin[2] in names}


def _is_plain(name: str, settings: Mapping[str, str]) -> bool:
    """Its name and its path both lead to a folder, which must lie within the repository."""
    return not any({"", "..", ".git"} & set(text.split("/")) for text in (name, settings["path"]))
