"""One of the user's repositories, and what a new repository takes from it to behave the same."""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pinard_core.git.runner import IDENTITY, Git, GitError
from pinard_core.git.worktrees import common_folder
from pinard_core.model.names import digest
from pinard_core.plugins.workspaces import snapshot
from pinard_core.sandbox.home import cleared

# What decides a file's content and a commit's author. Nothing here names a credential or a key.
_CARRIED = re.compile(
    r"core\.(autocrlf|eol|safecrlf|whitespace|checkroundtripencoding|commentchar|precomposeunicode)"
    r"|(user|author|committer)\.(name|email)|i18n\..*|lfs\.fetch(in|ex)clude"
    r"|filter\..*\.(clean|smudge|process|required)|merge\.(renormalize|.*\.(driver|recursive))"
)
# By key: the file that git reads if the key is not set.
_USERS_FILES = {"core.attributesfile": "attributes", "core.excludesfile": "ignore"}
# Only Pinard pushes, so a workspace needs no hook that deals with a server.
_UNWANTED_HOOKS = re.compile(r".*\.sample|pre-push|(pre|post|proc)-receive|(post-)?update|push-to-checkout")
_NO_SIGNING = {"commit.gpgsign": "false", "tag.gpgsign": "false"}
_FETCH_SECONDS = 1800


@dataclass(frozen=True)
class Source:
    # Never confined: no agent can write this repository.
    git: Git
    git_folder: Path
    # The effective settings, and those among them that the repository sets itself.
    config: Mapping[str, str]
    local: frozenset[str]

    @classmethod
    async def read(cls, git: Git) -> "Source":
        git = replace(git, sandbox=None)
        fields = await git.names("config", "--list", "-z", "--show-scope")
        config, local = {}, set()
        for scope, entry in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            if scope != "command":
                config[key] = value if has_value else "true"
            if scope in ("local", "worktree"):
                local.add(key)
        return cls(git, await common_folder(git), config, frozenset(local))

    @property
    def partial(self) -> bool:
        promisors = (
            value for key, value in self.config.items() if re.fullmatch(r"remote\..*\.promisor", key)
        )
        return "extensions.partialclone" in self.config or "true" in promisors

    @property
    def hooks_in_tree(self) -> Path | None:
        """`core.hooksPath`, if it names a folder among the project's files, as husky's does."""
        folder, top = self._hooks, self.git.folder
        inside = folder.is_relative_to(top) and not folder.is_relative_to(self.git_folder)
        return folder.relative_to(top) if inside else None

    def fingerprint(self) -> str:
        """Give a digest that changes whenever `new_repository` would give something else."""
        return digest(repr((self._settings(confined=True), sorted(self._files()))))

    async def link(self, to: Path) -> None:
        lfs = self.git_folder / self.config.get("lfs.storage", "lfs")
        await asyncio.to_thread(snapshot.link, self.git_folder, lfs, to)

    async def fetch_contents(self, commit: str, forge_env: Mapping[str, str]) -> None:
        """Fetch the files of that commit which a partial clone has left on its server."""
        if not self.partial:
            return
        if await self.git("rev-list", "--objects", "--quiet", "--missing=print", "--no-walk", commit, "--"):
            nothing = await self.git("hash-object", "-t", "tree", "--stdin", stdin="")
            # A diff asks for all that it lacks in one request.
            await self.git.with_env(**forge_env)(
                "diff-tree", "-r", "--shortstat", nothing, commit, within=_FETCH_SECONDS
            )

    async def fetch_lfs(self, commit: str, forge_env: Mapping[str, str]) -> None:
        """Fetch as many of that commit's LFS objects as can be had."""
        remotes = (await self.git("remote")).split()
        for remote in ["origin"] if "origin" in remotes else remotes[:1]:
            with contextlib.suppress(GitError):
                await self.git.with_env(**forge_env)("lfs", "fetch", remote, commit, within=_FETCH_SECONDS)

    async def new_repository(self, path: Path, objects: Path, *, confined: bool) -> None:
        """Make an empty repository that borrows from the snapshot `objects`. `path` must have no `.git`."""
        form = self.config.get("extensions.objectformat", "sha1")
        maker = self.git.at(Path("/")).with_env(GIT_DEFAULT_REF_FORMAT="files")
        await maker("init", "-q", "--template=", f"--object-format={form}", "--", path)
        folder, settings = path / ".git", self._settings(confined=confined)
        for name, content, mode in self._files():
            (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(mode)
        settings |= {key: str(folder / "info" / f"user-{name}") for key, name in _USERS_FILES.items()}
        with (folder / "config").open("a") as config:
            config.writelines(_config_entry(key, value) for key, value in settings.items())
        (folder / "hooks").mkdir(exist_ok=True)
        (folder / "objects/info/alternates").write_text(f"{objects / 'objects'}\n")

    def _settings(self, *, confined: bool) -> dict[str, str]:
        settings = {key: value for key, value in self.config.items() if _CARRIED.fullmatch(key)}
        if confined:
            settings = IDENTITY | settings | _NO_SIGNING
        else:
            # git still reads the user's own files, and Pinard trusts a filter only if it comes from there.
            settings = {k: v for k, v in settings.items() if k in self.local or not k.startswith("filter.")}
        if self.partial:
            # With no address, but without this `git gc` takes the absent objects for damage.
            settings["remote.partial-clone.promisor"] = "true"
        if self.hooks_in_tree:
            settings["core.hookspath"] = str(self.hooks_in_tree)
        return settings | {"submodule.active": "."}

    def _files(self) -> Iterator[tuple[str, bytes, int]]:
        """Each one's name within `.git`, its content and its mode."""
        env = self.git.env
        defaults = Path(env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config", "git")
        files = {name: self.git_folder / name for name in ("shallow", "info/attributes", "info/exclude")}
        for key, name in _USERS_FILES.items():
            files[f"info/user-{name}"] = self._path(key, defaults / name)
        if not self.hooks_in_tree:
            hooks = (file for file in self._hooks.rglob("*") if not _UNWANTED_HOOKS.fullmatch(file.name))
            files |= {f"hooks/{file.relative_to(self._hooks)}": file for file in hooks}
        for name, file in files.items():
            if file.is_file():
                yield name, file.read_bytes(), file.stat().st_mode & 0o755 | 0o600

    @property
    def _hooks(self) -> Path:
        return self._path("core.hookspath", self.git_folder / "hooks")

    def _path(self, key: str, default: Path) -> Path:
        if not (name := self.config.get(key)):
            return default
        if name.startswith("~/"):
            name = self.git.env.get("HOME", "") + name[1:]
        return Path(os.path.normpath(self.git.folder / name))


def write_refs(path: Path, refs: Mapping[str, str], symbolic: Mapping[str, str]) -> None:
    """Set the refs of a repository from `new_repository` in which no agent has worked.

    Writing the files saves a confined git for each. `symbolic` has the whole content of loose refs.
    """
    packed = "".join(f"{commit} {name}\n" for name, commit in refs.items())
    for name, text in {"packed-refs": packed, **{n: f"{to}\n" for n, to in symbolic.items()}}.items():
        (file := cleared(path, f".git/{name}")).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def _config_entry(key: str, value: str) -> str:
    section, *middle, name = key.split(".")
    header = f"{section} {_quoted('.'.join(middle))}" if middle else section
    return f"[{header}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'
