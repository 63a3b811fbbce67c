from tests.worker.conftest import rig  # noqa: F401 (a fixture)
