"""Starting popups at login: an autostart entry on Linux, a launch agent on macOS."""

import plistlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.names import digest


def entry_file(vignoble: Vignoble, env: Mapping[str, str], platform: str) -> Path:
    name = f"pinard-{vignoble.name}-{digest(str(vignoble.root), 8)}"
    if platform == "darwin":
        return Path.home() / "Library/LaunchAgents" / f"{name}.plist"
    return Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "autostart", f"{name}.desktop")


def entry(file: Path, vignoble: Vignoble, python: str) -> bytes:
    argv = [python, "-P", "-m", "pinard_core", "desktop", "--wait", "--vignoble", str(vignoble.root)]
    if file.suffix == ".plist":
        return plistlib.dumps(
            {
                "Label": file.stem,
                "ProgramArguments": argv,
                "RunAtLoad": True,
                "KeepAlive": {"Crashed": True},
                "LimitLoadToSessionType": "Aqua",
                "StandardErrorPath": str(Path.home() / "Library/Logs" / f"{file.stem}.log"),
            }
        )
    name = f"Pinard popups for {vignoble.name}"
    return f"[Desktop Entry]\nType=Application\nName={name}\nExec={_exec_line(argv)}\n".encode()


def _exec_line(argv: Sequence[str]) -> str:
    """Quote the arguments, and then escape the whole value as any string in such a file is."""
    quoted = " ".join('"' + re.sub(r'["`$\\]', r"\\\g<0>", word) + '"' for word in argv)
    return quoted.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")
