from tests.chat.conftest import fake_slack, slack, start  # noqa: F401
