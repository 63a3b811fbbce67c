from tests.chat.conftest import fake_slack, start  # noqa: F401
