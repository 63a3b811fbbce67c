from tests.worker.conftest import rig  # noqa: F401
