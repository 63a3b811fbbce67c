"""The queue's order, snoozes, hand-overs and the digest, with no I/O."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from pinard_bot.model.queue_cards import home_cards, next_card
from pinard_bot.platforms.slack.blocks import home
from pinard_core.config.reminders import Digest
from pinard_core.features.asks.model import reminders
from pinard_core.features.attention.model import assigned, queue, refreshed, snoozed, yours
from pinard_core.features.history.model import digest
from pinard_core.features.plans.model import Plan, Step, hold_key
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Part
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.roles import Person, Role
from pinard_core.model.sessions import Origin, Runtime, State
from pinard_notifiers.desktop.board import calls
from tests.standins.slack.limits import check_view
from tests.support.records import NOW, a_session, an_actor

HOUR = timedelta(hours=1)
PEOPLE = {
    "dev": Person(role=Role.OPERATOR),
    "Sam": Person(role=Role.OPERATOR, accounts={"slack": "U0SAM"}),
    "lead": Person(role=Role.APPROVER),
}
DEV, LEAD = an_actor(), an_actor(Role.APPROVER, "lead")
AUDIENCE, TIMES = reminders.Audience(PEOPLE, "dev"), reminders.Times(900, 3600, 14400)


def an_ask(id="a1", kind="permission", **fields):
    return reminders.opened(Ask(id=id, kind=kind, title=f"Ask {id}", created_at=NOW).but(**fields), AUDIENCE)


def sessions(**after):
    return {id: a_session(id, holds={hold_key(x): "Waits." for x in firsts}) for id, firsts in after.items()}


def own(asks, live, actor):
    return [entry.ask.id for entry in yours(queue(asks, live, actor))]


def calls_until(ask, moment):
    """As the daemon would make them, in minutes from the start."""
    known, now = len(ask.nudges), ask.handling.since or NOW
    while (now := reminders.deadline(ask, AUDIENCE, TIMES, now)) and now <= moment:
        ask = reminders.nudged(ask, AUDIENCE, TIMES, now)
    return ask, [(n.people, (n.at - NOW).total_seconds() / 60) for n in ask.nudges[known:]]


def test_the_order_counts_each_session_behind_an_ask_once():
    live = sessions(a="", b="", c="b", d="bc", e="d", f="", g="")
    steps = tuple(Step(name=name, vigne="api", task="t", target="main") for name in "xyz")
    plan = Plan(id="", title="t", steps=steps, origin=Origin(surface="cli"), proposed_by="p", created_at=NOW)
    asks = [
        an_ask("news", "schedule_spawned", session="b", created_at=NOW - 2 * HOUR),
        an_ask("alone", session="a", created_at=NOW - HOUR),
        an_ask("shared", session="f"),
        an_ask("member", session="g", covered_by="shared"),
        an_ask("plan", "plan", about={"plan": plan.model_dump_json()}),
        an_ask("chain", "needs_approval", session="b"),
    ]
    entries = queue(asks, live, LEAD)
    ranked = [(entry.ask.id, entry.unblocks) for entry in entries]
    assert ranked == [("chain", 4), ("plan", 3), ("shared", 2), ("alone", 1), ("news", 0)]
    assert (entries[0].waiting, entries[0].behind) == (("b",), ("c", "d", "e"))
    assert entries[0].why.startswith("Unblocks 4 sessions: “Fix the login redirect”, then “Fix")
    assert own(asks, live, DEV) == ["plan", "shared", "alone", "news"]
    assert own(asks, live, an_actor(Role.VIEWER)) == []


def test_an_approval_that_waits_for_someone_else_is_not_offered():
    assert own([an_ask(kind="needs_approval", about={"people": "ann\nleader"})], {}, LEAD) == []
    assert own([an_ask(kind="needs_approval", about={"people": "ann\nlead"})], {}, LEAD) == ["a1"]


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [("", 60), ("30m", 30), ("for 2 Hours.", 120), ("1h30", 90), ("1,5 h", 90), ("a\xa0day", 1440)],
)
def test_a_snooze_as_people_type_it(typed, minutes):
    assert snoozed(an_ask(), DEV, typed, NOW).handling.snoozed_until == NOW + timedelta(minutes=minutes)


@pytest.mark.parametrize(
    "typed", ["30", "tomorrow", "-1h", "0m", "8d", "2 months", "1,000m", "9" * 400 + "h"]
)
def test_a_snooze_that_is_unclear_or_too_long_is_refused(typed):
    with pytest.raises(UsageError, match=r"Give a unit|to 7 days"):
        snoozed(an_ask(), DEV, typed, NOW)


def test_a_snoozed_ask_neither_calls_nor_times_out_and_then_starts_afresh():
    ask = snoozed(an_ask(), DEV, "5h", NOW)
    assert reminders.deadline(ask, AUDIENCE, TIMES, NOW) is None
    assert calls([ask], "root", hears_all=True) == []
    assert own([refreshed(ask, PEOPLE, NOW + 4 * HOUR)], {}, DEV) == []
    ask, made = calls_until(refreshed(ask, PEOPLE, NOW + 5 * HOUR), NOW + 7 * HOUR)
    assert made == [(("dev",), 300), (("dev",), 315), (("lead",), 360)]
    assert reminders.expiry(ask, AUDIENCE, TIMES) == NOW + 9 * HOUR


@pytest.mark.parametrize("typed", ["sam", "to @Sam.", "<@U0SAM|Sam Smith>"])
def test_an_ask_that_was_handed_over_is_theirs_alone_until_it_escalates(typed):
    ask = assigned(an_ask(), DEV, typed, PEOPLE, NOW + HOUR)
    assert [own([ask], {}, who) for who in (DEV, an_actor(name="Sam"), LEAD)] == [[], ["a1"], []]
    assert [len(calls([ask], name, hears_all=False)) for name in PEOPLE] == [0, 1, 0]
    ask, made = calls_until(ask, NOW + 3 * HOUR)
    assert made == [(("Sam",), 60), (("Sam",), 75), (("lead",), 120)]
    assert own([ask], {}, LEAD) == ["a1"]


def test_only_someone_who_can_decide_may_snooze_an_ask_or_hold_it():
    ask = an_ask(kind="needs_approval")
    with pytest.raises(Refused, match="approver role"):
        snoozed(ask, DEV, "", NOW)
    with pytest.raises(Refused, match=r"approver role\. Choose from: lead"):
        assigned(ask, LEAD, "sam", PEOPLE, NOW)
    ask = assigned(ask, DEV, "lead", PEOPLE, NOW)
    assert refreshed(ask, PEOPLE, NOW).handling.assignee == "lead"
    assert refreshed(ask, {"lead": PEOPLE["dev"]}, NOW).handling.assignee == ""


def test_a_card_that_is_cut_short_can_only_be_snoozed():
    entries = queue([an_ask(parts=(Part(text="x" * 9000),))], {}, DEV)
    assert [button.action for button in next_card(entries, DEV, str, 8000).buttons] == ["next:a1:snooze"]


def test_a_long_queue_fits_slacks_home_tab():
    parts = (Part(style="markdown", text="<!channel> " * 200),)
    asks = [an_ask(f"q{n}", "question", choices=tuple("abcdefgh"), parts=parts) for n in range(200)]
    cards = home_cards(queue(asks, {}, DEV), DEV, str)
    check_view(home(cards))
    assert cards[0].title == "200 decisions for you"
    assert cards[-1].parts[0].text.endswith("And 155 more, on the dashboard.")


def test_the_digest_has_what_merged_and_failed_in_its_period():
    def request(state, checks):
        pipeline = Pipeline.model_construct(checks=checks)
        return MergeRequest(seen=Snapshot(number=1, head="c", state=state, pipeline=pipeline))

    done = {"state": State.DONE, "reason": "merged", "merge_request": request("merged", Checks.PASSED)}
    idle = {"state": State.IDLE, "reason": "", "runtime": Runtime.RUNNING}
    known = [
        a_session("old", since=NOW - 25 * HOUR, **done),
        a_session("new", task="Use hunter2", **done),
        a_session("red", merge_request=request("open", Checks.FAILED), **idle),
        a_session("fine", **idle),
    ]
    period = (NOW - digest.DAY, NOW)
    report = digest.report(known, [], "unknown", period, lambda text: text.replace("hunter2", "***"))
    assert [(line.id, line.title) for line in report.merged] == [("new", "Use ***")]
    assert [(line.id, line.detail) for line in report.failed] == [("red", "its checks failed")]


def test_the_daily_digest_is_due_once_for_each_date_even_if_its_time_or_the_clocks_change():
    paris, sent = ZoneInfo("Europe/Paris"), datetime(2030, 3, 30, 8, tzinfo=UTC)
    last = digest.Digested(at=sent)
    assert digest.next_due(None, time(9), paris, sent + HOUR) == sent
    assert digest.next_due(last, time(9), paris, sent) == sent + 23 * HOUR
    assert digest.next_due(last, time(18), paris, sent) == sent + 32 * HOUR


@pytest.mark.parametrize(
    ("given", "at"), [(None, ""), ("off", ""), ("9:00", "09:00"), ({"at": "6 PM"}, "18:00")]
)
def test_the_digests_time_as_people_type_it(given, at):
    assert Digest.model_validate(given).at == at
