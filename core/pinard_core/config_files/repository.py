"""What a vigne's repository says about itself, such as which forge its remote names."""

import asyncio
import os
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pinard_core.config.schema import Config
from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.workspaces.takeovers import BRANCH_PREFIX

FORGES = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea"}
# Where each is, unless vignes.yaml says otherwise.
USUAL_HOSTS = {"github": "github.com", "gitlab": "gitlab.com", "gitea": ""}

_BY_WORD = {"github": "github", "ghe": "github", "gitlab": "gitlab"} | dict.fromkeys(
    ("gitea", "forgejo", "codeberg"), "gitea"
)
_PATH = r"/?(?P<path>[\w.~-]+(?:/[\w.-]+?)+?)(?:\.git)?/?"
_FORMS = (
    # A password may hold any character, as people paste it.
    re.compile(
        rf"(?P<scheme>https?|ssh|git|git\+ssh)://(?:.*@)?(?P<host>[\w.-]+)(?P<port>:\d*)?/{_PATH}", re.I
    ),
    re.compile(rf"(?P<scheme>)(?:[^/]*@)?(?P<host>[\w.-]{{2,}})(?P<port>):{_PATH}"),
)
# Their other doors, and the names that people give them in ~/.ssh/config.
_PUBLIC = re.compile(r"(?:www\.|ssh\.|altssh\.)?(github\.com|gitlab\.com|codeberg\.org)(?:[-_][\w-]+)?")

_USUAL_BRANCHES = ("main", "master", "trunk")
_SECONDS = 10


class Origin(NamedTuple):
    # Empty: the host's name does not tell.
    scm: str
    # As vignes.yaml takes it.
    host: str
    repo: str

    @property
    def host_setting(self) -> dict[str, str]:
        return {f"{self.scm}_host": self.host} if self.scm and self.host != USUAL_HOSTS[self.scm] else {}


class Choice(NamedTuple):
    """A new vigne's forge."""

    repo: str
    scm: str
    host_setting: dict[str, str]
    # Its origin, if that is on a server that it cannot use as things stand.
    unused: Origin | None = None


def read(remote: str, hosts: Mapping[str, str] | None = None) -> Origin | None:
    """Read a remote's address. None for a folder, or no remote. `hosts` are those configured, by forge."""
    if not (found := next(filter(None, (form.fullmatch(remote.strip()) for form in _FORMS)), None)):
        return None
    scheme, name, path = found["scheme"].lower(), found["host"].lower(), found["path"]
    if public := _PUBLIC.fullmatch(name):
        return Origin(_named(public[1]), public[1], path)
    for scm, host in (hosts or {}).items():
        own, folder = _place(host)
        if own == name:
            return Origin(scm, host, path.removeprefix(f"{folder}/") if scheme.startswith("http") else path)
    # A name with no dot in an SSH address is an alias, and a port in one is not the web server's.
    scm = _named(name) if "." in name or scheme.startswith("http") else ""
    if not scheme.startswith("http"):
        return Origin(scm, name, path)
    host = f"{'http://' if scheme == 'http' else ''}{name}{(found['port'] or '').rstrip(':')}"
    if scm == "gitea":
        # It has no subgroups, so anything before the owner is the folder that the server is under.
        *folder_steps, owner, repository = path.split("/")
        return Origin(scm, "/".join([host, *folder_steps]), f"{owner}/{repository}")
    return Origin(scm, host, path)


def of_folder(folder: Path | str, hosts: Mapping[str, str]) -> Origin | None:
    # Loading vignes.yaml tells of a folder that is no repository.
    with suppress(PinardError):
        path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's raises on an unknown user)
        return read(inspect(path, with_origin=True).origin, hosts)
    return None


def choose(remote: Origin | None, hosts: Mapping[str, str], repo: str, scm: str) -> Choice:
    """Choose a new vigne's forge. `repo` and `scm` were typed, and the remote only completes them."""
    if not remote or scm not in ("", *FORGES) or repo.lower() not in ("", remote.repo.lower()):
        return Choice(repo, scm, {})
    if scm and remote.scm not in ("", scm):
        return Choice(repo, scm, {})
    remote = remote._replace(scm=scm or remote.scm)
    if remote.scm and same_host(hosts.get(remote.scm, remote.host), remote.host):
        return Choice(remote.repo, remote.scm, {} if remote.scm in hosts else remote.host_setting)
    return Choice(repo, scm, {}, None if repo or scm else remote)


def configured_hosts(config: Config) -> dict[str, str]:
    """The forges' hosts that are set, or that a vigne relies on."""
    used = {name for vigne in config.vignes.values() for name in (vigne.scm, vigne.tracker)}
    hosts = {
        scm: getattr(config, f"{scm}_host") or (USUAL_HOSTS[scm] if scm in used else "") for scm in FORGES
    }
    return {scm: host for scm, host in hosts.items() if host}


def same_host(one: str, other: str) -> bool:
    return _place(one)[0] == _place(other)[0]


def token_variable(scm: str) -> str:
    return f"PINARD_{scm.upper()}_TOKEN"


def _named(host: str) -> str:
    return next((_BY_WORD[word] for word in re.findall(r"[a-z]+", host) if word in _BY_WORD), "")


def _place(host: str) -> tuple[str, str]:
    """A setting's host name, and the folder that the server is under."""
    server, _, folder = host.strip().rpartition("://")[2].partition("/")
    return server.partition(":")[0].lower(), folder.strip("/")


@dataclass(frozen=True)
class Repository:
    # Its own and origin's.
    branches: frozenset[str] = frozenset()
    origin_head: str = ""
    checked_out: str = ""
    origin: str = ""

    @property
    def default_branch(self) -> str:
        """What is checked out counts last: it is often a feature branch, and changes from day to day."""
        candidates = (self.origin_head, *_USUAL_BRANCHES)
        return next((name for name in candidates if name in self.branches), self.checked_out or "main")


def inspect(path: Path, *, with_origin: bool = False) -> Repository:
    """Read a repository's branches. Raises PinardError, with the fix, unless the folder is its top."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises on a folder that we may not enter)
        raise ConfigError(f"There is no folder {path}. Clone the repository there, or correct the path.")
    # Loading is synchronous, and its caller may have an event loop running.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, _inspect(path, with_origin)).result()


async def _inspect(path: Path, with_origin: bool) -> Repository:
    # The ceiling keeps a repository further up from answering for this folder.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    git = Git(path, env | {"GIT_CEILING_DIRECTORIES": str(path.parent)})
    try:
        checked_out = await git("branch", "--show-current", within=_SECONDS)
    except PinardError as error:
        if "not a git repository" not in str(error):
            raise
        raise ConfigError(
            f"{path} is not the top folder of a git repository. Name that folder, or run `git init` there."
        ) from None
    if checked_out.startswith(BRANCH_PREFIX):
        # A takeover's branch must never become the project's default.
        checked_out = (
            await git.attempt("rev-parse", "-q", "--verify", "--abbrev-ref", "@{-1}")
        ).output.strip()
    places = ("refs/heads", "refs/remotes/origin")
    refs = await git("for-each-ref", "--format=%(refname) %(symref)", *places, within=_SECONDS)
    targets = {name: target for name, _, target in (line.partition(" ") for line in refs.splitlines())}
    return Repository(
        branches=frozenset(_branch(name) for name, target in targets.items() if not target),
        origin_head=_branch(targets.get("refs/remotes/origin/HEAD", "")),
        checked_out=checked_out,
        origin=(await git.answer("config", "remote.origin.url") or "") if with_origin else "",
    )


def _branch(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
