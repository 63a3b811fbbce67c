from tests.chat.conftest import fake_slack, start

__all__ = ["fake_slack", "start"]
