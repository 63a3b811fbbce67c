"""Finding a session's workspace again after the vignoble, the project or a folder above them was moved."""

import logging
import os
import re
import stat
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.sessions import Session
from pinard_core.plugins.workspaces import inventory
from pinard_core.plugins.workspaces.base import EXPECTED, MOVED
from pinard_core.system.files import write_through

log = logging.getLogger(__name__)

# In a separate repository and each of its submodules, these name the workspace or its snapshot.
_WITH_PATHS = ("/.git/objects/info/alternates", "/.git/config")


def follow(vignoble: Vignoble, session: Session, vigne: Vigne | None) -> Session:
    """Mend the paths that git keeps, and return the session with its own mended. Safe to repeat.

    It blocks only if something was moved. Otherwise it returns the very session that it was given.
    """
    if not (vigne or session.conducts):
        return session
    was, folder = Path(session.workspace), vignoble.state / "workers" / session.id
    home = vignoble.workspaces(vigne.path if vigne else vignoble.root)
    now = _whereabouts(vignoble.root, home if vigne else home / "conductors", was, folder)
    try:
        if vigne and not session.sandboxed and (now / ".git").is_file():
            _mend_worktree(vigne.path, was, now)
        if vigne and now != was and now.exists():
            _mend_repositories(was, now)
            (folder / MOVED).touch()
    except OSError as error:
        log.warning("Could not mend %s after its move: %s", now, error)
    if now != was:
        session = session.but(workspace=str(now))
    # With no server, a separate repository pushes to the project's own folder.
    url = urlsplit(session.push_url)
    if vigne and not vigne.repo and url.scheme == "file" and not Path(unquote(url.path)).exists():
        session = session.but(push_url=vigne.path.as_uri())
    return session


def _whereabouts(root: Path, home: Path, was: Path, folder: Path) -> Path:
    """Where the workspace is now. `home` is where it would be made today."""
    if was.exists() or was.parent == home:
        return was
    # The vignoble may have been renamed too. The first release kept workspaces inside it.
    parents = (home, home.with_name(was.parent.name), root / "workspaces", root / ".state/conductors")
    if found := next((path for parent in parents if (path := parent / was.name).is_dir()), None):
        return found
    # One that should be there is missing, and may yet be put back.
    return was if was.parent.exists() or (folder / EXPECTED).exists() else home / was.name


def _mend_worktree(repository: Path, was: Path, now: Path) -> None:
    """As `git worktree repair`, which would touch the user's other worktrees too."""
    named = now / os.fsdecode((now / ".git").read_bytes()).removeprefix("gitdir:").strip()
    entry = named if named.is_dir() else repository / ".git/worktrees" / named.name
    if (now == was and entry == named) or not entry.is_dir():
        return
    # Its name alone could be that of another worktree.
    if Path(os.fsdecode((entry / "gitdir").read_bytes()).strip()).parent.name == now.name:
        write_through(entry / "gitdir", os.fsencode(f"{now}/.git\n"), 0o644)
        write_through(now / ".git", os.fsencode(f"gitdir: {entry}\n"), 0o644)


def _mend_repositories(was: Path, now: Path) -> None:
    old, new = (os.fsencode(f"{path.parent}/") for path in (was, now))
    for name, stamp in inventory.under(now, lambda name: name.endswith(("node_modules", ".venv"))).items():
        if f"/{name}".endswith(_WITH_PATHS) and stat.S_ISREG(stamp.mode):
            with inventory.opened(now / name, stamp) as file:
                text = file.read()
            if (mended := re.sub(rb'(?m)(^|")' + re.escape(old), lambda found: found[1] + new, text)) != text:
                write_through(now / name, mended, 0o644)
