"""Confining on macOS, with Anthropic's sandbox-runtime (`srt`). It has not been run on a Mac.

macOS mounts nothing, so paths are refused and not hidden, the sandbox's home is named by `HOME`, and all
sandboxes share the machine's loopback.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from pinard_core.model.names import digest
from pinard_core.sandbox.description import Sandbox
from pinard_core.system.files import write_through

# The variable with the password of a sandbox's proxy.
PASSWORD = "PINARD_PROXY_PASSWORD"
USER = "pinard"

# srt lets everything be read that is not denied.
_PERSONAL = ("/Users", "/Volumes", "/private/tmp", "/private/var/folders")
# srt sets its own proxy variables, with no password.
_INSIDE = f"""
export HOME="$1" TMPDIR="$1/.tmp" PATH="${{PINARD_PATH:-$PATH}}"; shift
mkdir -p "$TMPDIR" 2>/dev/null
proxy="http://{USER}:${PASSWORD}@${{HTTP_PROXY##*[/@]}}"
for name in http_proxy https_proxy HTTP_PROXY HTTPS_PROXY; do export "$name=$proxy"; done
unset all_proxy ALL_PROXY GIT_SSH_COMMAND
exec "$@"
"""


def settings(sandbox: Sandbox, proxy_port: int) -> dict[str, object]:
    """With no port, there is no network."""

    def literally(paths: Sequence[Path | str]) -> list[object]:
        return [{"path": os.path.realpath(path), "literal": True} for path in paths if os.path.exists(path)]  # noqa: PTH110

    write = [sandbox.workspace, *sandbox.write, *filter(None, [sandbox.own_home])]
    read = [*sandbox.read, *map(sandbox.original, sandbox.settings)]
    online = {"httpProxyPort": proxy_port, "allowLocalBinding": True} if proxy_port else {}
    sockets = [str(path) for path in sandbox.read if path.suffix == ".sock"]
    return {
        "network": {"allowedDomains": [], "deniedDomains": [], "allowUnixSockets": sockets, **online},
        "filesystem": {
            "denyRead": literally([*_PERSONAL, sandbox.home, *sandbox.hide]),
            "allowRead": literally([*read, *write, sandbox.program.resolve().parents[1]]),
            "allowWrite": literally(write),
            "denyWrite": literally([sandbox.workspace] if sandbox.reads_only else []),
            "allowGitConfig": True,
        },
    }


def command_line(sandbox: Sandbox, argv: Sequence[str | Path], proxy_port: int = 0) -> list[str]:
    text = json.dumps(settings(sandbox, proxy_port))
    # No sandbox can write there. One file serves each workspace's git, and one each of its homes.
    file = (
        sandbox.home
        / ".cache/pinard/srt"
        / f"{digest(text if not proxy_port else str(sandbox.own_home))}.json"
    )
    if not file.exists() or file.read_text() != text:
        write_through(file, text.encode())
    # srt itself runs outside, so it must not find its Node.js in the workspace.
    outside = ("/usr/bin/env", f"PATH={os.environ['PATH']}", sandbox.program, "--settings", file, "--")
    return [*map(str, (*outside, "/bin/sh", "-c", _INSIDE, "sh", sandbox.own_home or "/var/empty", *argv))]
