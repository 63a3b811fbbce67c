"""A real Gitea in a scratch folder, on loopback."""

import os
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.agents.setups import TOOLS

PROGRAM = TOOLS / "bin/gitea"
PASSWORD = secrets.token_hex(12)
OWNER = "owner"

_SETTINGS = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$16
[api]
; Less than Pinard asks for, so that short lists have several pages.
MAX_RESPONSE_ITEMS = 5
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Info
"""


@contextmanager
def running(folder):
    """Gives its address. It has one user, OWNER, an administrator."""
    if not PROGRAM.exists():
        pytest.fail("Gitea is not installed: use `scripts/test --agents`.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (settings := folder / "app.ini").write_text(_SETTINGS.format(port=port))
    # Gitea refuses to run as root.
    unprivileged = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    gitea = [*unprivileged, PROGRAM, "--work-path", folder, "--config", settings]
    env = {"PATH": os.defpath, "HOME": str(folder), "USER": "git"}
    owner = ["--admin", "--username", OWNER, "--password", PASSWORD, "--email", "owner@example.invalid"]
    with (log := folder / "gitea.log").open("w") as output:
        options = {"env": env, "cwd": folder, "stdout": output, "stderr": output}
        for words in (["migrate"], ["admin", "user", "create", *owner, "--must-change-password=false"]):
            assert subprocess.call([*gitea, *words], **options) == 0, log.read_text()[-3000:]
        with subprocess.Popen([*gitea, "web"], **options) as server:
            try:
                deadline = time.monotonic() + 120
                while not _listens(port):
                    assert server.poll() is None, log.read_text()[-3000:]
                    assert time.monotonic() < deadline, "Gitea never listened"
                    time.sleep(0.05)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
