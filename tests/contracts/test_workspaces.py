from types import SimpleNamespace

import pytest

from pinard_core.contracts.workspace import WorkspaceContract
from pinard_core.plugins import registry


class TestWorkspace(WorkspaceContract):
    @pytest.fixture(params=registry.names("workspace"))
    def driver(self, request):
        return SimpleNamespace(plugin=registry.load("workspace", request.param))
