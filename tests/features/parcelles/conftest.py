from tests.journeys.slack.conftest import fake_slack, slack, start  # noqa: F401
