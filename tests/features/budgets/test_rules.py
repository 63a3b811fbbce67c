"""Amounts as people write them, sums, budgets and waits."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from pinard_core.config.budgets import Amount, Budgets
from pinard_core.config.cron import Timetable
from pinard_core.config.schedule import Schedule
from pinard_core.features.budgets.model import CostQuery, Day, budgets, charged, costs, narrowed
from pinard_core.features.merges.model.merge_state import answered
from pinard_core.features.outages.model import Outage, is_news, is_outage, struck
from pinard_core.features.schedules.model import adopt, deferred, due
from pinard_core.features.sessions.model import Unfinished, resumption, still_owing
from pinard_core.model.errors import UsageError
from pinard_core.model.events import TurnEnded
from pinard_core.model.forge import Checks, Errand, MergeRequest, Pipeline, Snapshot
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Usage, Work
from tests.support.records import NOW, a_session, an_actor

QUERY = CostQuery(speaker=an_actor().speaker)


@pytest.mark.parametrize(
    ("typed", "value", "unit"),
    [
        *(
            (typed, 5, "usd")
            for typed in ("$5", "5 USD", "5$", "usd 5.00", "US$ 5", "$5 USD", "“5\xa0dollars”")
        ),
        *((typed, 2e6, "tokens") for typed in ("2M tokens", "2,000,000 Tokens", "2 million tokens")),
        ("$1,500.50", 1500.5, "usd"),
        ("$1.5k", 1500, "usd"),
        ("$.50", 0.5, "usd"),
        ("500 000 tokens", 500_000, "tokens"),
    ],
)
def test_a_budget_is_read_as_people_write_it(typed, value, unit):
    assert Budgets(day=typed).amounts == {"day": Amount(value=value, unit=unit)}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *((typed, "unknown unit") for typed in ("5 EUR", "€5", "$5 CAD", "3 hours", "$5 tokens", "$5/week")),
        (5, "no unit"),
        ("2M", "no unit"),
        ("5,50 USD", "two ways"),
        ("1.500 USD", "two ways"),
        ("$0", "out of range"),
        ("-5 USD", "not a budget"),
    ],
)
def test_any_other_budget_is_an_error_that_names_the_cause(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        Budgets(session=typed)


def a_day(*charges):
    day = Day(id="2030-01-07")
    for session, usage in charges:
        day = charged(day, session, usage)
    return day


def test_what_is_not_reported_is_unknown_and_makes_a_sum_a_floor():
    day = a_day(
        (a_session("a"), Usage(tokens=1000, usd=1.5)),
        (a_session("b", started_by="regisseur for sam"), Usage()),
        (a_session("regisseur", post="regisseur", vigne=""), Usage(tokens=20)),
    )
    found = costs([*day.lines.values()], QUERY)
    assert found.total.words == "at least $1.50, at least 1,020 tokens"
    assert {row.name: row.words for row in found.rows["person"]} == {
        "lead": "$1.50, 1,000 tokens",
        "(conductors)": "cost unknown, 20 tokens",
        "sam": "cost unknown, tokens unknown",
    }


def test_a_shared_budget_counts_ended_sessions_and_only_the_days_covers_conductors():
    live = [a_session("a"), a_session("b", vigne="web"), a_session("regisseur", post="regisseur", vigne="")]
    day = a_day(*[(a_session("ended"), Usage(usd=0.1))] * 10, (live[2], Usage(usd=2)))
    found = budgets(Budgets(vigne="$1", day="$9").amounts, live, day)
    assert [(budget.name, budget.spent, budget.sessions) for budget in found] == [
        ("api", 1, ("a",)),
        ("web", 0, ("b",)),
        ("2030-01-07", 3, ("a", "b", "regisseur")),
    ]


def test_cost_reads_its_words():
    typed = ("by Project", "people 30 days", "today", "by day 3", "—by=session —days 2")
    assert [((query := narrowed(QUERY, words)).by, query.days) for words in typed] == [
        *(("vigne", 7), ("person", 30), ("", 1), ("day", 3), ("session", 2)),
    ]
    for words in ("by colour", "0 days", "9000 days"):
        with pytest.raises(UsageError):
            narrowed(QUERY, words)


def test_only_what_a_wait_can_mend_is_an_outage():
    passing = ["API Error: 529 {}", "Rate limit reached", "status code 503", "RESOURCE_EXHAUSTED"]
    others = ["", "Error 429: insufficient_quota", "Prompt of 500 tokens is invalid", "No such model"]
    assert [*filter(is_outage, passing + others)] == passing


def test_the_wait_doubles_to_a_limit_and_errors_during_it_add_nothing():
    outage, waits = Outage(id="x", agent="puppet", waits=0, until=NOW), []
    for _ in range(7):
        outage = struck(outage, 30, now := outage.until)
        assert struck(outage, 30, now + timedelta(seconds=1)) == outage
        waits.append((outage.until - now).total_seconds())
    assert waits == [30, 60, 120, 240, 480, 900, 900]
    assert [is_news(outage, outage.until + timedelta(minutes=m)) for m in (1, 31)] == [False, True]


def test_a_turn_that_is_taken_up_twice_quotes_its_message_once_and_keeps_its_sender():
    first = InboxMessage(id="m", message="Fix it", sender="sam")
    once = resumption(Unfinished(id="1", session="a", message="m"), first)
    twice = resumption(Unfinished(id="2", session="a", message=once.id), once)
    assert once.message.endswith("\n> Fix it")
    assert (twice.id, twice.message, twice.sender, twice.type) == ("resume:2", once.message, "sam", None)


def test_a_reviewer_is_answered_by_the_turn_that_takes_up_an_interrupted_one():
    errands = {"m": Errand(kind="review", discussions=("d",))}
    before = MergeRequest(
        seen=Snapshot(number=1, head="abc", pipeline=Pipeline(checks=Checks.PASSED)), errands=errands
    )
    cut = Unfinished(id="1", session="a", message="m")
    request = still_owing(
        answered(before, TurnEnded(message="m", outcome="interrupted"), Work()), before, cut
    )
    [reply] = answered(request, TurnEnded(message=resumption(cut, None).id, summary="Done"), Work()).replies
    assert (reply.text, reply.discussions) == ("Done", ("d",))


def test_the_slots_of_a_long_freeze_are_owed_one_run():
    schedule = Schedule("job", Timetable("30 * * * *", ZoneInfo("UTC")))
    state, later = adopt(schedule, None, NOW), NOW + timedelta(days=9)
    assert not deferred(schedule, state, NOW).deferred
    state = deferred(schedule, state, later)
    assert (state.deferred, due(schedule, state, later)) == (True, None)
