"""The folder that stands in for the user's home in a sandbox."""

import contextlib
from pathlib import Path

from pinard_core.sandbox import toolchains
from pinard_core.sandbox.description import Sandbox


def cleared(folder: Path, name: Path | str) -> Path:
    """A path in a folder that an agent has had, rid of any link that would lead a write elsewhere."""
    for part in Path(name).parts:
        folder /= part
        if folder.is_symlink() or folder.is_fifo():
            folder.unlink()
    return folder


def furnish(sandbox: Sandbox) -> None:
    """Write the settings of the agent and of package managers there."""
    if not (own_home := sandbox.own_home):
        return
    own_home.mkdir(parents=True, exist_ok=True)
    originals = {name: sandbox.original(name) for name in sandbox.settings}
    copies = {name: file.read_bytes() for name, file in originals.items() if file.is_file()}
    texts = {Path(name): text.encode() for name, text in toolchains.settings(sandbox.home).items()}
    for name, content in (texts | copies).items():
        # What the agent has put in the way is its own affair.
        with contextlib.suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
            file = cleared(own_home, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    for name, folder in originals.items():
        if not sandbox.mounts and folder.is_dir() and not (link := cleared(own_home, name)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder)
