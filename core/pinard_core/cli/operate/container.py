"""What each container of manifests/compose.yaml runs: its first start, then `pinard up` or `pinard host run`.

Each step is skipped once it is done, so a start that was cut short goes on at the next.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

import click

from pinard_core.cli.operate.trying import work_out
from pinard_core.client.output import say
from pinard_core.client.records import open_store
from pinard_core.config.document import Document
from pinard_core.config.vignoble import Vignoble, host_folders
from pinard_core.config_files import dotted, repository
from pinard_core.config_files.editing import edit
from pinard_core.config_files.loader import resolved
from pinard_core.config_files.repository import FORGES, Origin, token_variable
from pinard_core.config_files.starter import starter
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.names import slug
from pinard_core.model.remote.hosts import Machine
from pinard_core.supervisor import pids
from pinard_core.system.files import sync_path, write_through

# The host's name, and its label.
HOST = "agents"
# In the only volume that both containers have.
_INVITATION = Path("/invitation/code")
_PINARD = (sys.executable, "-P", "-m", "pinard_core")
_RETRY_SECONDS = 1


def forge_of(address: str, env: Mapping[str, str]) -> Origin:
    """The forge of a repository's address. If its name does not tell, the one whose token is set."""
    origin = repository.read(address)
    if not origin or not address.startswith(("https://", "http://")) or "@" in address:
        raise ConfigError(
            "PINARD_REPOSITORY must be an HTTPS address with no user or password, "
            "such as https://github.com/acme/api.git."
        )
    candidates = [origin.scm] if origin.scm else list(FORGES)
    match [scm for scm in candidates if env.get(token_variable(scm), "").strip()]:
        case [scm]:
            return origin._replace(scm=scm)
    names = ", ".join(map(token_variable, candidates))
    raise ConfigError(f"Set the token for {origin.host} in manifests/.env, as exactly one of: {names}.")


@click.group()
def container() -> None:
    """Start a container of manifests/compose.yaml."""


@container.command()
@click.argument("settings", nargs=-1, metavar="KEY=VALUE...")
def server(settings: tuple[str, ...]) -> None:
    """Run the server. Its first start clones the project, writes vignes.yaml and invites the host."""
    home = Vignoble(Path(os.environ["PINARD_VIGNOBLE"]))
    if not home.config_file.exists():
        _configure(home, settings)
    _INVITATION.unlink(missing_ok=True)
    # A host that was removed keeps its record, and so gets no way back in.
    if not open_store(home).get(Machine, HOST):
        subprocess.run(["setsid", "--fork", sys.executable, "-P", "-m", __spec__.name, "invite"], check=True)
    _become("up")


@container.command()
def invite() -> None:
    """Leave a one-time code for the host, once the daemon is there to make one."""
    home = Vignoble(Path(os.environ["PINARD_VIGNOBLE"]))

    def attempt() -> None:
        if "daemon" not in pids.running(home):
            raise PinardError("The daemon has yet to start.")
        write_through(_INVITATION, _run("host", "invite", HOST).encode())

    _retry("invite the host", attempt)


@container.command()
@click.option("--slots", required=True)
def host(slots: str) -> None:
    """Run the host. Its first start joins with the code that the server has left."""
    _give_git_access(_address(), os.environ.pop("HOST_GIT_TOKEN").strip())
    _retry("join", _join)
    _become("host", "run", "--slots", slots)


def _address() -> str:
    return os.environ["PINARD_REPOSITORY"].strip()


def _configure(home: Vignoble, settings: Sequence[str]) -> None:
    origin = forge_of(_address(), os.environ)
    name = slug(origin.repo.rpartition("/")[2])
    clone = Path.home() / "projects" / name
    if not clone.exists():
        _clone(_address(), token_variable(origin.scm), clone)
    branch = repository.inspect(clone).default_branch
    bare = Document(home.config_file, starter(name, str(clone), branch, origin, {}, {}).encode())
    # A trial would run the project's code beside the server's tokens.
    found = work_out(
        home, resolved(home, bare).config.vignes[name], no_trial=True, unconfined=False, trial_seconds=0
    )

    def change(top: Any) -> None:
        for key, _, value in (each.partition("=") for each in (*settings, f"vignes.{name}.runs_on={HOST}")):
            dotted.put(top, dotted.steps(key), dotted.typed(value))

    def check(draft: Document) -> None:
        resolved(home, draft)

    unfinished = home.root / "first-start.yaml"
    write_through(unfinished, starter(name, str(clone), branch, origin, found.settings, {}).encode())
    edit(home, unfinished, change, check)
    unfinished.rename(home.config_file)
    sync_path(home.root)
    say(f"Wrote {home.config_file}, with the project {name} on branch {branch}.")


def _clone(address: str, variable: str, folder: Path) -> None:
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    helper = _credential_helper(address, f'"${variable}"')
    argv = ["git", "-c", "=".join(helper), "clone", "--quiet", "--", address, str(partial)]
    if subprocess.run(argv, stdin=subprocess.DEVNULL, check=False).returncode:
        raise ConfigError(f"Could not clone {address}. Check PINARD_REPOSITORY and {variable}.")
    partial.rename(folder)


def _give_git_access(address: str, token: str) -> None:
    """Keep the token in a file, since Pinard passes git only the variables that it knows."""
    write_through(file := Path.home() / ".git-token", token.encode())
    helper = _credential_helper(address, f'"$(cat {shlex.quote(str(file))})"')
    subprocess.run(["git", "config", "--global", *helper], check=True)


def _credential_helper(address: str, password: str) -> tuple[str, str]:
    """git's key and value that give the address's server, and no other, what that shell word stands for."""
    parts = urlsplit(address)
    answer = f"printf 'username=pinard\\npassword=%s\\n' {password}"
    return f"credential.{parts.scheme}://{parts.netloc}.helper", f'!f() {{ [ "$1" != get ] || {answer}; }}; f'


def _join() -> None:
    """Join with the server's code, unless this host has joined, then or by a person's hand."""
    if any(Vignoble(folder).host_file.exists() for folder in host_folders()):
        return
    if not _INVITATION.exists():
        raise PinardError(
            "The server has left no code. It leaves one at each start, until a host has joined."
        )
    say(_run("host", "join", "-", "--label", HOST, stdin=_INVITATION.read_text()).strip())


def _retry(purpose: str, attempt: Callable[[], None]) -> None:
    told = ""
    while True:
        try:
            return attempt()
        except PinardError as error:
            if str(error) != told:
                say(f"Waiting to {purpose}. {error}")
            told = str(error)
        time.sleep(_RETRY_SECONDS)


def _run(*words: str, stdin: str = "") -> str:
    done = subprocess.run([*_PINARD, *words], input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PinardError((done.stdout + done.stderr).strip())
    return done.stdout


def _become(*words: str) -> NoReturn:
    os.execv(_PINARD[0], [*_PINARD, *words])


if __name__ == "__main__":
    try:
        container()
    except (PinardError, OSError) as error:
        sys.exit(str(error))
