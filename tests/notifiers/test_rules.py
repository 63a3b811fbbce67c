import re
from datetime import timedelta

import pytest

from pinard_core.config.plugins import NotifierSettings
from pinard_core.model import events
from pinard_core.model.asks import Ask, Nudge
from pinard_core.model.cards import Card
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.notifications import Notification, priorities
from pinard_core.plugins.protocols.notifier import Busy
from pinard_notifiers import feed, news
from tests.notifiers.endpoint import an_alert
from tests.support.paths import CHECKOUT
from tests.support.records import NOW

STAMP = news.Stamp("test", "1", NOW)
HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (events.TurnEnded(), ("turn_finished", "info")),
        (events.TurnEnded(outcome="failed"), ("turn_failed", "warning")),
        (events.TurnEnded(outcome="interrupted"), None),
        (events.Notice(card=Card(tone="bad")), ("session_failed", "urgent")),
        (events.Notice(card=Card()), None),
        (events.MainPipelineFailed(), ("main_pipeline_failed", "urgent")),
        (events.NeedsApproval(), None),
        (events.CircuitBreaker(), None),
        (events.Answer(text="Hello"), None),
    ],
)
def test_which_events_are_news(event, expected):
    alert = news.of_event(STAMP, "api--api-1", event)
    assert (alert and (alert.event, alert.priority)) == expected


def test_an_ask_is_news_once_and_again_at_each_reminder():
    ask = Ask(id="1", kind="permission", title="Run it?", created_at=NOW)
    nudges = [Nudge(why=why, people=(why,), at=NOW) for why in ("opened", "repeated", "escalated")]
    alerts = news.of_ask("test", ask.but(nudges=nudges))
    assert [(alert.title, alert.priority, alert.people) for alert in alerts] == [
        ("Run it?", "action", ("opened",)),
        ("Still waiting: Run it?", "action", ("repeated",)),
        ("Escalated: Run it?", "urgent", ("escalated",)),
    ]
    assert len({alert.id for alert in alerts}) == 3
    assert alerts[0].id == news.of_ask("test", ask)[0].id


def alerts_for(*calls):
    nudges = tuple(Nudge(why=why, people=tuple(people), at=NOW) for why, *people in calls)
    return news.of_ask("test", Ask(id="1", kind="permission", title="Run it?", created_at=NOW, nudges=nudges))


def test_calls_that_quiet_hours_spread_out_are_each_news():
    alerts = alerts_for(("opened", "dev"), ("repeated", "dev"), ("opened", "lead"), ("repeated", "lead"))
    assert [(alert.reminder, *alert.people) for alert in alerts] == [
        ("", "dev"),
        ("repeated", "dev"),
        ("repeated", "lead"),
        ("repeated", "lead"),
    ]
    assert len({alert.id for alert in alerts}) == 4


def test_reminders_that_waited_together_lose_no_escalation_and_nobody():
    alerts = alerts_for(("opened", "dev"), ("repeated", "dev"), ("escalated", "boss"), ("opened", "lead"))
    assert news.summing_up(alerts[:2]) == alerts[1]
    assert news.summing_up(alerts) == alerts[2].but(id=alerts[3].id, people=("dev", "boss", "lead"))


def test_a_first_line_too_long_for_a_title_is_in_the_text():
    assert news.of_notification(STAMP, Notification(message="x" * 300)).text == "x" * 300
    assert news.of_notification(STAMP, Notification(message="One\nTwo")).text == "Two"


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({}, True),
        ({"priorities": "action", "vignes": ["web", "api"], "events": "permission"}, True),
        ({"priorities": "urgent", "vignes": "api"}, False),
        ({"vignes": "web"}, False),
        ({"events": "mr_merged"}, False),
    ],
)
def test_an_alert_must_pass_every_filter(filters, wanted):
    assert NotifierSettings(**filters).wants(an_alert()) is wanted


@pytest.mark.parametrize(
    ("error", "attempts", "age", "pause"),
    [
        (Refused(), 1, 0, None),
        (Unavailable(), 1, 0, 0.5),
        (Unavailable(), 5000, 0.9, 60),
        (Unavailable(), 2, 5, 1),
        (Unavailable(), 3, 1, None),
        (Busy("", 30), 1, 0, 30),
        (Busy("", 10**9), 1, 0, 600),
    ],
)
def test_retries_are_bounded(error, attempts, age, pause):
    assert feed.retry_pause(error, attempts, age * HOUR) == pause


def test_the_manual_gives_each_event_its_priority():
    page = (CHECKOUT / "docs/notifiers.md").read_text()
    rows = re.findall(r"^\| `(urgent|action|warning|info)` \| (.*?) \|", page, re.MULTILINE)
    assert {
        event: priority for priority, row in rows for event in re.findall(r"`(\w+)`", row)
    } == priorities()
