from tests.journeys.slack.conftest import slack  # noqa: F401
