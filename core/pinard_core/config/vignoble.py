"""One installation: where its files are, and the variables that it runs with."""

import contextlib
import json
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pinard_core.config import agent_mark, go_home
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.model.names import digest, slug

CONFIG_FILE = "vignes.yaml"
_WORKSPACES = "pinard-workspaces"
_CREDENTIAL_FILE = "pinard-credential.json"
_ON_A_HOST = """This machine is a host, so run that on the server. Here:
- `pinard host run` prints the host's log, and the agents that it finds.
- `pinard service install --host` has systemd or launchd run it.
- A worker's log is {0}/.state/workers/SESSION/worker.log.
- To free space, delete the folders of ended sessions in {0}/.state/workers."""


@dataclass(frozen=True)
class Vignoble:
    root: Path

    @classmethod
    def find(cls, named: Path | None = None) -> "Vignoble":
        """The folder that was named, else AOC_CONFIG's, else the nearest at or above the current one.

        Failing those, the one that this laptop has joined. It refuses that vignoble's own agents.
        """
        try:
            found = cls._search(named)
        except ConfigError as error:
            # An agent's workspace is not under the folder, and a sandbox hides it.
            if named:
                agent_mark.refuse(cls(named.expanduser()).mark)
            elif agent_mark.carried():
                raise ConfigError(f"{error}\n{agent_mark.REFUSAL}") from None
            raise
        agent_mark.refuse(found.mark)
        return found

    @classmethod
    def _search(cls, named: Path | None) -> "Vignoble":
        here, named = Path.cwd(), named or _named_by_file()
        folders = [named.expanduser().resolve()] if named else [here, *here.parents]
        for folder in folders:
            if (folder / CONFIG_FILE).is_file() or cls(folder).joined:
                return cls(folder)
        match [] if named else sorted(file.parent for file in _joined().glob(f"*/{_CREDENTIAL_FILE}")):
            case [only]:
                return cls(only)
            case [_, *_] as several:
                raise ConfigError(
                    "This laptop has joined several vignobles. Name one with --vignoble:\n"
                    + "\n".join(map(str, several))
                )
        where = f"in {named}" if named else "in this folder or above it"
        hosts = [f for f in (*folders, *(() if named else host_folders())) if cls(f).host_file.is_file()]
        advice = _ON_A_HOST.format(hosts[0]) if hosts else "Run `pinard init REPOSITORY` to write one."
        raise ConfigError(f"There is no {CONFIG_FILE} {where}. {advice}")

    @classmethod
    def on_laptop(cls, name: str) -> "Vignoble":
        """Where a laptop keeps a vignoble that it joins. The folder holds no vignes.yaml."""
        return cls(_joined() / f"vignoble-{name}")

    @classmethod
    def on_host(cls, name: str) -> "Vignoble":
        """Where a host keeps its key, clones and workspaces, unless it is given a folder."""
        return cls(_hosts() / f"host-{name}")

    @property
    def host_file(self) -> Path:
        return self.root / "pinard-host.json"

    @property
    def credential_file(self) -> Path:
        return self.root / _CREDENTIAL_FILE

    @property
    def joined(self) -> bool:
        """Whether it runs on another machine."""
        return self.credential_file.is_file()

    @property
    def mark(self) -> int:
        """What its agents' processes carry. A host and a laptop on one machine agree, as they go by name."""
        if self.joined:
            return agent_mark.mark_of(self.name)
        try:
            return agent_mark.mark_of(json.loads(self.host_file.read_bytes())["vignoble"])
        except (OSError, ValueError, KeyError):
            return agent_mark.mark_of(str(self.root.resolve()))

    def needs_the_server(self, what: str) -> ConfigError:
        return ConfigError(f"{what} needs the server's machine: this laptop has only joined {self.name}.")

    @cached_property
    def name(self) -> str:
        """Its folder's name when it first ran. That is in every subject, so it outlasts a rename."""
        kept = self.name_file.read_text().strip() if os.path.isfile(self.name_file) else ""  # noqa: PTH113
        return slug(kept or self.root.name.removeprefix("vignoble-"))

    @property
    def name_file(self) -> Path:
        return self.state / "name"

    @property
    def config_file(self) -> Path:
        return self.root / CONFIG_FILE

    @property
    def env_file(self) -> Path:
        return self.root / ".env"

    @property
    def state(self) -> Path:
        return self.root / ".state"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    def workspaces(self, repository: Path) -> Path:
        """Where a repository's workspaces go: beside the vignoble if that can be, and never inside either.

        Tools look upwards for a `.env`, and through a repository for its files.
        """
        home, unique = Path(self.env.get("HOME") or Path.home()), f"{self.name}-{digest(str(self.root), 8)}"
        for parent, name in ((self.root.parent, self.root.name), (home, unique)):
            folder = parent / _WORKSPACES / name
            if _is_ours(parent) and not (
                folder.is_relative_to(self.root) or folder.is_relative_to(repository)
            ):
                return folder
        return Path("/var/tmp", f"{_WORKSPACES}-{unique}")

    @cached_property
    def env(self) -> dict[str, str]:
        """The process's variables, over those of the env file, over what the Go tool's files say."""
        own = dict(os.environ)
        if self.env_file.is_file():
            from pinard_core.config.env_file import read_variables

            own = read_variables(self.env_file) | own
        return go_home.beneath(own, self.state) | {agent_mark.VARIABLE: str(self.mark)}


def host_folders() -> list[Path]:
    """The hosts' folders that are in the usual place."""
    return sorted(_hosts().glob("*"))


def _is_ours(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and not folder.stat().st_mode & stat.S_IWOTH


def _hosts() -> Path:
    return Path.home() / ".local/share/pinard/hosts"


def _joined() -> Path:
    return Path.home() / ".config/pinard/joined"


def _named_by_file() -> Path | None:
    if not (file := os.environ.get("AOC_CONFIG")):
        return None
    if Path(file).name != CONFIG_FILE:
        raise ConfigError(f"AOC_CONFIG is {file}. It must be the path of a file named {CONFIG_FILE}.")
    return Path(file).parent


@contextlib.contextmanager
def given_vignoble() -> Iterator[Vignoble]:
    """A mistake in the settings ends the process with status 2, which the supervisor shows to a person."""
    try:
        yield Vignoble.find(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
    except UsageError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
