from tests.journeys.slack.conftest import fake_slack, start

__all__ = ["fake_slack", "start"]
