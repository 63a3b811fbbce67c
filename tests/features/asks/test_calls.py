"""Whom an ask calls, and when. The clock jumps from one deadline to the next, as the daemon's does."""

from datetime import timedelta

import pytest

from pinard_core.features.asks.model import reminders
from pinard_core.features.asks.model.reminders import Audience, Times
from pinard_core.model.asks import Ask
from pinard_core.model.roles import Person
from tests.support.records import NOW

ROLES = {"eye": "viewer", "dev": "operator", "ops": "operator", "lead": "approver", "boss": "admin"}
TIMES = Times(repeat_seconds=600, escalate_seconds=1800, expire_seconds=3600)


def team(starter="dev", roles=ROLES, **quiet):
    people = {n: Person(role=r, quiet_hours=quiet.get(n, ""), timezone="UTC") for n, r in roles.items()}
    return Audience(people, starter)


def an_ask(audience, kind="permission"):
    return reminders.opened(Ask(id="a1", kind=kind, title="Run?", created_at=NOW), audience)


def story(audience, kind="permission", times=TIMES, ask=None):
    """Lines of "minute why people"."""
    ask, now, ending = ask or an_ask(audience, kind), NOW, []
    while now := reminders.deadline(ask, audience, times, now):
        if now == reminders.expiry(ask, audience, times):
            ending = [(now, "expired", ())]
            break
        before, ask = ask, reminders.nudged(ask, audience, times, now)
        assert ask != before, "a deadline at which nothing is due would spin the daemon"
        assert reminders.nudged(ask, audience, times, now) == ask
    rows = [*((nudge.at, nudge.why, nudge.people) for nudge in ask.nudges), *ending]
    return [" ".join((str((at - NOW) // timedelta(minutes=1)), why, *names)) for at, why, names in rows]


def test_the_starter_is_called_twice_then_the_next_role_and_then_a_permission_expires():
    assert story(team()) == ["0 opened dev", "10 repeated dev", "30 escalated lead", "60 expired"]


@pytest.mark.parametrize(
    ("starter", "kind", "first", "then"),
    [
        ("dev", "needs_approval", "dev lead", "boss"),
        ("lead", "needs_approval", "lead", "boss"),
        ("eye", "circuit_breaker", "dev ops", "lead"),
        ("the schedule deps", "schedule_failed", "dev ops", "lead"),
        ("", "needs_approval", "lead", "boss"),
    ],
)
def test_others_are_called_where_the_starter_cannot_decide(starter, kind, first, then):
    assert story(team(starter), kind) == [f"0 opened {first}", f"10 repeated {first}", f"30 escalated {then}"]


@pytest.mark.parametrize(
    ("roles", "escalations"),
    [
        ({"dev": "operator", "boss": "admin"}, ["30 escalated boss"]),
        ({"dev": "admin", "boss": "admin", "ops": "operator"}, ["30 escalated boss"]),
        ({"dev": "admin", "ops": "operator"}, []),
    ],
)
def test_escalation_skips_an_empty_role_and_at_the_top_goes_to_peers(roles, escalations):
    assert story(team(roles=roles), "session_lost")[2:] == escalations


def test_with_no_people_an_ask_is_still_repeated_and_expires():
    assert story(team(roles={})) == ["0 opened", "10 repeated", "60 expired"]


def test_acknowledging_stops_the_calls_and_a_started_run_is_only_news():
    seen = an_ask(team(), "circuit_breaker").but(seen_by=("ops",))
    assert story(team(), ask=seen) == story(team(), "schedule_spawned") == ["0 opened dev"]


def test_each_time_can_be_turned_off():
    assert story(team(), times=Times(0, 0, 0)) == ["0 opened dev"]
    assert story(team(), times=Times(0, 1800, 0)) == ["0 opened dev", "30 escalated lead"]


@pytest.mark.parametrize(
    ("quiet", "expected"),
    [
        ({"dev": "09:05-09:20"}, "0 opened dev, 20 repeated dev, 30 escalated lead, 60 expired"),
        ({"lead": "22:00-09:45"}, "0 opened dev, 10 repeated dev, 45 escalated lead, 60 expired"),
        ({"dev": "08:00-12:00"}, "0 opened, 30 escalated lead, 90 expired"),
        (
            {"dev": "08:00-12:00", "lead": "08:00-12:30"},
            "0 opened, 180 opened dev, 190 repeated dev, 210 escalated lead, 240 expired",
        ),
    ],
)
def test_quiet_hours_put_off_a_call_and_do_not_use_up_the_time_to_answer(quiet, expected):
    assert ", ".join(story(team(**quiet))) == expected


def test_a_call_that_fell_due_while_the_daemon_was_down_still_keeps_quiet_hours():
    audience = team(dev="22:00-07:00")
    late = reminders.nudged(an_ask(audience, "session_lost"), audience, TIMES, NOW + timedelta(hours=14))
    assert [(nudge.why, nudge.people) for nudge in late.nudges[1:]] == [("escalated", ("lead",))]
