import pytest

from tests.host.support import Repository


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "my repo", tmp_path)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "workspaces/one"
