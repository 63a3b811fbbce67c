"""Which of this machine's paths a vigne's commands need, and which more an agent does."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.sandbox import base_urls_in
from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.sandbox import bubblewrap, command, toolchains
from pinard_core.sandbox.description import LAUNCHER, PYTHON, Sandbox
from pinard_core.sandbox.environment import CERTIFICATES, without_checkout

# Not /run or /var, where the machine's sockets are. resolv.conf is often a link into /run.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew"),
)
# What only root could read there.
_ROOTS_OWN = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
# Variables of Pinard's own that name a secret or a socket.
_PRIVATE = ("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "PINARD_CREDENTIALS")


def bare(env: Mapping[str, str], workspace: Path) -> Sandbox:
    """The system, the user's toolchains and one folder to write in."""
    home = _home(env)
    tools = (*_programs(env), *_installation(PYTHON), Path(sys.base_prefix, "lib"), LAUNCHER)
    return Sandbox(
        program=command.find(env),
        workspace=workspace,
        repository=workspace,
        home=home,
        read=(*map(Path, _SYSTEM), *_apart_from(home, tools)),
        hide=(*(Path(name) for name in _ROOTS_OWN if os.access(name, os.R_OK)), *toolchains.credentials(env)),
    )


def for_workspace(root: Path, env: Mapping[str, str], vigne: Vigne, workspace: Path) -> Sandbox:
    """The sandbox for git, tests and `post_create`, or a refusal. `root` and `env` are the vignoble's."""
    base = bare(without_checkout(env, vigne.path), workspace)
    read, write = named_paths(root, env, vigne, workspace.parent)
    private = (root, vigne.path, *_private(root, env, vigne, workspace.parent))
    return base.but(
        repository=vigne.path,
        read=(*base.read, base.home / ".config/git/ignore", *read),
        write=tuple(write),
        # A conductor's folder stands in for its repository.
        hide=(*base.hide, *(path for path in private if path != workspace)),
        hosts=vigne.network,
        overlays=base.mounts and bubblewrap.can_overlay(base.program, Vignoble(root).state),
    )


def named_paths(
    root: Path, env: Mapping[str, str], vigne: Vigne, workspaces: Path
) -> tuple[list[Path], list[Path]]:
    """What the configuration opens for reading, and for writing. Refuses a path that would open a secret."""
    private = _private(root, env, vigne, workspaces)

    def checked(key: str, names: Iterable[str], base: Path) -> list[Path]:
        paths = [located(name, _home(env), base) for name in names]
        for path in paths:
            _refuse_overlap(key, path, private)
        return paths

    read = checked("symlinks", vigne.symlinks, vigne.path) + checked("sandbox_read", vigne.sandbox_read, root)
    return read, checked("sandbox_write", vigne.sandbox_write, root)


def for_agent(
    base: Sandbox, profile: AgentProfile, env: Mapping[str, str], read: Sequence[Path], write: Sequence[Path]
) -> Sandbox:
    """Add what an agent needs, with Pinard's own code for its bridge and tools. `env` is the agent's."""
    # The agent can make a program in its workspace a link to any folder, which would then be shown.
    env = without_checkout(env, base.workspace)
    program, *arguments = profile.command
    node = shutil.which("node", path=env.get("PATH")) or ""
    code = (
        *_programs(env),
        *(path for name in _absolute([program, node, sys.executable]) for path in _installation(name)),
        *_absolute([sys.prefix, sys.base_prefix, *sys.path]),
        *filter(os.path.isfile, _absolute(arguments)),
    )
    patterns = (*profile.pass_env, *profile.env, *profile.json_env)
    own = {name: value for name, value in env.items() if any(fnmatchcase(name, one) for one in patterns)}
    key_files = filter(os.path.isfile, _absolute(own.values()))
    places = {name: place.partition("/") for name, place in profile.home_moved_by.items()}
    sandbox = base.but(
        read=(*base.read, *_apart_from(base.home, code), *key_files, *read),
        write=(*base.write, *write),
        settings=tuple(map(Path, (*profile.home_settings, *profile.home_notes))),
        moved={Path(name): Path(env[at], rest) for name, (at, _, rest) in places.items() if env.get(at)},
    )
    # The user's own files: the agent can change its copies.
    files = (sandbox.original(Path(name)) for name in profile.home_settings)
    texts = [file.read_text(errors="replace") for file in files if file.is_file()]
    # A project's own API_BASE_URL names no model. Of an agent that Pinard does not know, any variable may.
    variables = own if profile.model_hosts else env
    texts += [" ".join(profile.command), *(f"{name}={value}" for name, value in variables.items())]
    return sandbox.but(hosts=(*base.hosts, *profile.model_hosts, *base_urls_in("\n".join(texts))))


def located(name: str, home: Path, base: Path) -> Path:
    return home / name[2:] if name.partition("/")[0] == "~" else base / name


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def _private(root: Path, env: Mapping[str, str], vigne: Vigne, workspaces: Path) -> tuple[Path, ...]:
    vignoble, home = Vignoble(root), _home(env)
    return (
        *(vignoble.env_file, vignoble.state, vignoble.logs, workspaces, vigne.path / ".git"),
        *(home / ".ssh", home / ".config/pinard"),
        Path(env.get("TMUX_TMPDIR") or "/tmp", f"tmux-{os.getuid()}"),
        *_absolute(env.get(name, "") for name in _PRIVATE),
    )


def _refuse_overlap(key: str, path: Path, private: Iterable[Path]) -> None:
    real = Path(os.path.realpath(path))
    for secret in map(Path, map(os.path.realpath, private)):
        if real.is_relative_to(secret) or secret.is_relative_to(real):
            raise ConfigError(
                f"`{key}` has {path}, which would open {secret} to a sandboxed agent. "
                "Name a narrower path, or a copy, in vignes.yaml."
            )


def _programs(env: Mapping[str, str]) -> Iterator[Path]:
    yield from _absolute(env.get(name, "") for name in CERTIFICATES)
    yield from toolchains.installed(env, _home(env))


def _installation(program: Path) -> Iterator[Path]:
    """The program, and the folders that it needs."""
    yield program
    real = program.resolve()
    if packages := [folder for folder in real.parents if folder.name == "node_modules"]:
        yield packages[-1]
    for folder in (program.parent, real.parent):
        yield from toolchains.around(folder)
        if (python := folder / "python").is_symlink():
            yield from (python, python.resolve().parents[1] / "lib")


def _apart_from(home: Path, paths: Iterable[Path]) -> list[Path]:
    """Those that exist. A program that lies in the home itself must not bring all of it."""
    real = home.resolve()
    excluded = {None, *map(_identity, (real, *real.parents))}
    return [path for path in dict.fromkeys(paths) if _identity(path) not in excluded]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _absolute(names: Iterable[str]) -> list[Path]:
    return [Path(name) for name in names if name.startswith("/")]
