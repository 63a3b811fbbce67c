from tests.journeys.slack.conftest import fake_slack, start  # noqa: F401
