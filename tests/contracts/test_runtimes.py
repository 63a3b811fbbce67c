import tempfile
from types import SimpleNamespace

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.contracts.runtime import RuntimeContract
from pinard_core.plugins import registry


class TestRuntime(RuntimeContract):
    @pytest.fixture(params=registry.names("runtime"))
    def driver(self, request, tmp_path, monkeypatch):
        # A socket's path is limited to about 100 bytes.
        with tempfile.TemporaryDirectory(prefix="pinard-", dir="/tmp") as sockets:
            monkeypatch.setenv("TMUX_TMPDIR", sockets)
            yield SimpleNamespace(plugin=lambda: registry.load("runtime", request.param)(Vignoble(tmp_path)))
