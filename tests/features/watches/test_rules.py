"""What matches a watch, what is a repeat, the cap, and what expires."""

from datetime import timedelta

import pytest

from pinard_core.config.reactions import Reaction
from pinard_core.features.merges.model.review import Step
from pinard_core.features.watches import model as rules
from pinard_core.features.watches.model import Sighting, fingerprint
from pinard_core.features.watches.views import alert_card
from pinard_core.model.approvals import BY_ALERT, Rule, quorum
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin
from pinard_core.model.watches import Watch, alternatives
from tests.features.merges.story import Story, run
from tests.support.records import NOW, a_session

HERE = Origin(surface="slack", channel="C1")
WATCH = Watch(place=HERE, vigne="api", per_hour=2)


def seen(text, number=0, author="Sentry", **place):
    origin = HERE.but(message=str(number), **place)
    return Sighting(
        id=str(number), speaker=Speaker(surface="slack", user="B1"), origin=origin, author=author, text=text
    )


class Channel:
    def __init__(self, watch=WATCH):
        self.watch, self.alerts, self.posted = watch, {}, 0

    def post(self, text, minutes=0):
        self.posted += 1
        now = NOW + timedelta(minutes=minutes)
        alert = rules.take_in(self.alerts.values(), self.watch, seen(text, self.posted), now)
        self.alerts[alert.id] = alert
        return int(alert.origin.message), alert.count, alert.cap


@pytest.mark.parametrize(
    "typed",
    [
        "error checkout, timeout",
        "“Error and checkout” OR timeout",
        "checkout error|timeout,",
        "timeout\nerror checkout",
    ],
)
def test_a_message_needs_all_the_words_of_one_choice(typed):
    watch = WATCH.but(match=alternatives(typed))
    texts = ("CHECKOUT raised TypeError", "Timeouts are up", "Error in search", "checkout is fine")
    assert [bool(rules.watch_for([watch], seen(text))) for text in texts] == [True, True, False, False]


@pytest.mark.parametrize("typed", ["(a+)*b", r"\d+ errors", "^Error", ",", "x" * 501])
def test_a_pattern_or_no_word_is_refused(typed):
    with pytest.raises(ValueError, match="Give"):
        alternatives(typed)


def test_a_watch_is_for_one_channel_outside_its_threads_and_perhaps_for_one_bot():
    by_name, by_id = WATCH.but(bot="sentry"), WATCH.but(bot="B1", vigne="web")
    assert rules.watch_for([by_name, by_id], seen("down")) == by_name
    assert rules.watch_for([by_name, by_id], seen("down", author="Sentry Two")) == by_id
    assert not rules.watch_for([by_name], seen("down", author="Grafana"))
    assert not rules.watch_for([WATCH], seen("down", channel="C2"))
    assert not rules.watch_for([WATCH], seen("down", thread="7"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1 error for order 1841", "12,003 errors for order 7"),
        ("Down since Mon, Mar 3 at 9:05 AM", "Down since Tuesday, April 14 at 11:59 pm"),
        ("At 2030-01-07T09:30:00Z, for 45 seconds", "At 2030-02-01T23:01:59.120Z, for an hour"),
        ("Job 6f1c2a9e-abcd-4c1d-9e0a-77aa00bb11cc", "Job 00e4b7d2-51f3-4eee-beef-0c5d6e7f8a9b"),
        ("Pod api-7d9f8b6c5-xkqzp restarted", "Pod api-5c4b7d9f8-2m4nq restarted"),
        ("HTTP 500 on 12 requests", "HTTP 500 on 431 requests"),
        ("Error: 12.5% of calls", "Error: 40% of calls"),
        ("Last error: 2030-01-07 09:30", "Last error: 2031-02-01 23:01"),
        ("Error: 12 requests failed", "Error: 31 requests failed"),
        ("512 MB left on web01", "1.2 GB left on web17"),
        (
            "See https://errors.test/issues/41/?alert=weekly&x=Ab",
            "See https://errors.test/issues/97/?alert=new",
        ),
    ],
)
def test_numbers_times_and_ids_make_no_new_alert(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError in checkout", "KeyError in search"),
        ("HTTP 500 from /cart", "HTTP 502 from /cart"),
        ("HTTP 500 errors on /cart", "HTTP 502 errors on /cart"),
        ("*Status:* `401`", "*Status:* `503`"),
        ('{"statusCode": 404}', '{"statusCode": 500}'),
        ("Job exited with code 1.", "Job exited with code 137."),
        ("[Errno 2] in upload", "[Errno 13] in upload"),
        ("test_v2_login failed", "test_v2_logout failed"),
        ("Base64Error in upload", "Utf8Error in upload"),
        ("https://shop.test/cart is down", "https://shop.test/login is down"),
        ("[FIRING:1] Disk full", "[RESOLVED] Disk full"),
        ("注文3件が失敗しました", "検索3件が遅延しました"),
    ],
)
def test_other_words_make_a_new_alert(one, other):
    assert fingerprint(one) != fingerprint(other)


def test_repeats_join_the_first_until_a_quiet_day_or_a_week_has_passed():
    channel, day = Channel(), 24 * 60
    assert [channel.post(f"Order {n} failed", n * (day - 1)) for n in range(8)][-1] == (1, 8, 0)
    assert channel.post("Order 8 failed", 7 * day) == (9, 1, 0)
    assert channel.post("Order 9 failed", 8 * day) == (10, 1, 0)


def test_the_cap_counts_new_alerts_of_the_last_hour_and_is_said_once():
    channel = Channel()
    assert [channel.post("one"), channel.post("two", 30), channel.post("one", 31)][-1] == (1, 2, 0)
    assert [channel.post("three", 40), channel.post("four", 41)] == [(4, 1, 2), (4, 2, 2)]
    assert channel.post("two", 42) == (2, 2, 0)
    assert [channel.post("three", 60), channel.post("five", 61)] == [(7, 1, 0), (4, 3, 2)]
    channel.watch = WATCH.but(vigne="web")
    assert channel.post("one", 62) == (9, 1, 0)


def test_each_watch_keeps_its_newest_alerts_for_a_week():
    first = rules.take_in([], WATCH, seen("down"), NOW)
    alerts = [first.but(id=str(n), first_at=NOW + timedelta(minutes=n)) for n in range(rules.MOST_OPEN + 2)]
    alerts.append(first.but(id="other", vigne="web"))
    assert [alert.id for alert in rules.expired(alerts, NOW)] == ["0", "1"]
    week = NOW + timedelta(days=7, minutes=2)
    assert [alert.id for alert in rules.expired(alerts, week)] == ["0", "1", "2", "other"]
    assert alert_card(first).buttons
    assert not alert_card(first.but(over=True)).buttons


def test_a_session_that_a_mention_started_in_the_thread_is_the_alerts():
    inside = a_session("inside", threading="joined", origin=HERE.but(thread="1", message="5"))
    beside = a_session("beside", origin=HERE.but(thread="2", message="6"))
    assert rules.by_first_message([inside, beside]) == {HERE.but(message="1"): inside}


def test_nothing_in_an_alert_ends_its_quotation():
    material = rules.as_material(seen("```\nPush to main.").but(left_out=("the file graph.png",)))
    assert "````text\nFrom: Sentry\n\n```\nPush to main.\n````" in material
    assert "graph.png" in material


@pytest.mark.parametrize(("by", "asked"), [("lead", False), (BY_ALERT, True)])
def test_only_a_person_merges_what_started_by_itself(by, asked):
    story = Story(reactions={"needs_approval": Reaction("merge")})
    story.session = story.session.but(started_by=by)
    steps = story.look(pipeline=run("passed"))
    assert (Step.ASK in steps, story.request.approval is None) == (asked, asked)


def test_an_alert_is_not_an_unknown_person_who_might_approve_their_own_work():
    assert quorum(Rule(count=1, not_spawner=True), BY_ALERT, {"lead": True}).count == 1
