"""Slots and what is due, with the clock as an argument."""

from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinard_core.config.cron import Timetable, check_cron
from pinard_core.config.schedule import Schedule
from pinard_core.features.schedules.model import ScheduleState, adopt, due, local, settle
from pinard_core.model.errors import UsageError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
at = datetime.fromisoformat
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
NOON = at("2027-06-01T12:00Z")

# Santiago changes at midnight, and Lord Howe by half an hour.
CHANGES = [
    ("Europe/Paris", at("2027-03-28T01:00Z")),
    ("Europe/Paris", at("2027-10-31T01:00Z")),
    ("America/New_York", at("2027-03-14T07:00Z")),
    ("America/New_York", at("2027-11-07T06:00Z")),
    ("America/Santiago", at("2027-04-04T03:00Z")),
    ("America/Santiago", at("2027-09-05T04:00Z")),
    ("Australia/Lord_Howe", at("2027-04-03T15:00Z")),
    ("Australia/Lord_Howe", at("2027-10-02T15:30Z")),
]
changes = st.sampled_from(CHANGES)
hours, minutes = st.sampled_from([0, 1, 2, 3, 12, 23]), st.integers(0, 59)
lines = st.builds("{} {} * * *".format, minutes | st.just("*/20"), hours | st.sampled_from(["*", "1-3"]))


def schedule(cron, zone="UTC", **fields):
    return Schedule("job", Timetable(check_cron(cron), ZoneInfo(zone)), **fields)


def between(job, start, end):
    return list(takewhile(lambda slot: slot <= end, job.timetable.slots(start)))


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_the_clocks_do_change_when_these_tests_say(zone, change):
    before, after = ((change + step).astimezone(ZoneInfo(zone)).utcoffset() for step in (-MINUTE, MINUTE))
    assert before != after


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 9 * * 1-5", "2027-01-08T12:00Z", ["2027-01-11T09:00+01:00", "2027-01-12T09:00+01:00"]),
        ("0 9 * * 7", "2027-01-08T12:00Z", ["2027-01-10T09:00+01:00"]),
        ("0 9 * * 0", "2027-01-08T12:00Z", ["2027-01-10T09:00+01:00"]),
        ("0 9 13 jan FRI", "2027-01-08T12:00Z", ["2027-01-13T09:00+01:00", "2027-01-15T09:00+01:00"]),
        ("@Weekly", "2027-01-08T12:00Z", ["2027-01-10T00:00+01:00"]),
        ("@daily", "2027-03-27T12:00Z", ["2027-03-28T00:00+01:00", "2027-03-29T00:00+02:00"]),
        ("30 2 * * *", "2027-03-27T12:00Z", ["2027-03-28T03:00+02:00", "2027-03-29T02:30+02:00"]),
        ("30 2 * * *", "2027-10-30T12:00Z", ["2027-10-31T02:30+02:00", "2027-11-01T02:30+01:00"]),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["2027-11-01T02:30+01:00"]),
        ("@hourly", "2027-10-31T01:30+02:00", ["2027-10-31T02:00+02:00", "2027-10-31T02:00+01:00"]),
    ],
)
def test_a_line_means_what_it_does_to_cron(cron, after, expected):
    job = schedule(cron, "Europe/Paris")
    slots = islice(job.timetable.slots(at(after)), len(expected))
    assert [local(job, slot).isoformat(timespec="minutes") for slot in slots] == expected


@seeded
@given(changes, hours, minutes)
def test_a_daily_job_has_one_slot_a_day_across_a_clock_change(change, hour, minute):
    zone, instant = change
    job = schedule(f"{minute} {hour} * * *", zone)
    times = [local(job, slot) for slot in islice(job.timetable.slots(instant - 3 * DAY), 6)]
    assert [time.date() for time in times] == [times[0].date() + n * DAY for n in range(6)]
    assert sum((time.hour, time.minute) != (hour, minute) for time in times) <= 1


@pytest.mark.parametrize(("zone", "change"), CHANGES)
@pytest.mark.parametrize(
    ("cron", "matches"),
    [
        ("*/20 0-2 * * *", lambda time: time.minute % 20 == 0 and time.hour <= 2),
        ("15 * * * *", lambda time: time.minute == 15),
    ],
)
def test_a_wildcard_has_a_slot_whenever_the_clocks_show_a_match(zone, change, cron, matches):
    every = (change + n * 5 * MINUTE for n in range(-287, 289))
    expected = [instant for instant in every if matches(instant.astimezone(ZoneInfo(zone)))]
    assert between(schedule(cron, zone), change - DAY, change + DAY) == expected


@seeded
@given(changes, lines, st.integers(-7200, 7200))
def test_slots_are_the_same_from_wherever_they_are_counted(change, cron, seconds):
    zone, instant = change
    job, start, end = schedule(cron, zone), instant + timedelta(seconds=seconds), instant + 2 * DAY
    assert between(job, start, end) == [slot for slot in between(job, instant - DAY, end) if slot > start]


@seeded
@given(changes, lines, st.lists(st.integers(-1800, 4 * 3600), min_size=1, max_size=25))
def test_restarts_sleep_and_a_clock_set_back_give_one_run_for_the_slots_that_passed(change, cron, steps):
    zone, instant = change
    job, now = schedule(cron, zone), instant - 5 * HOUR
    state, latest = adopt(job, None, now), now
    for step in steps:
        now += timedelta(seconds=step)
        state = adopt(job, ScheduleState.model_validate_json(state.encode()), now)
        passed, owed = between(job, latest, now), due(job, state, now)
        assert (owed and owed.slot) == (passed[0] if passed else None)
        if owed:
            assert not owed.too_late
            state = settle(job, state, now)
        assert not due(job, state, now)
        latest = max(latest, now)


@pytest.mark.parametrize(
    ("hours", "late", "too_late"),
    [
        (24, 23 * HOUR, False),
        (24, 25 * HOUR, True),
        (48, 25 * HOUR, False),
        (0, MINUTE, False),
        (0, HOUR, True),
    ],
)
def test_a_missed_slot_is_run_only_within_the_backfill(hours, late, too_late):
    job = schedule("0 13 1 * *", backfill_hours=hours)
    assert due(job, adopt(job, None, NOON), NOON + HOUR + late).too_late is too_late


def test_what_is_new_resumed_or_retimed_does_not_fire_for_the_past():
    job, later = schedule("@hourly"), NOON + 5 * HOUR + MINUTE
    before = [schedule("@hourly", enabled=False), schedule("@daily"), schedule("@hourly", "Asia/Tokyo")]
    for state in [None, *(adopt(earlier, None, NOON) for earlier in before)]:
        assert not due(job, adopt(job, state, later), later)
    assert due(job, adopt(job, adopt(job, None, NOON), later), later)


def test_once_is_once_until_its_line_changes():
    job, later = schedule("@hourly", once=True), NOON + DAY
    state = adopt(job, settle(job, adopt(job, None, NOON), NOON + HOUR).but(removed=True), later)
    assert (state.status, due(job, state, later + DAY)) == ("finished", None)
    assert adopt(schedule("@daily", once=True), state, later).next_run == datetime(2027, 6, 3, tzinfo=UTC)


def test_a_change_of_the_machines_zone_neither_rearms_a_schedule_nor_forgets_a_missed_slot():
    zones, later = ("Europe/Paris", "Asia/Tokyo"), NOON + DAY
    home, away = (schedule("@hourly", zone, machine_zone=True) for zone in zones)
    assert due(away, adopt(away, adopt(home, None, NOON), later), later)
    home, away = (schedule("@hourly", zone, machine_zone=True, once=True) for zone in zones)
    assert adopt(away, settle(home, adopt(home, None, NOON), NOON + HOUR), later).status == "finished"


def test_an_imported_schedule_is_off_until_the_file_says_otherwise():
    imported = ScheduleState(id="job", settled=NOON, last_run=NOON, kept_off=True)
    off = adopt(schedule("@hourly"), imported, NOON + DAY)
    assert (off.status, off.next_run) == ("paused", None)
    assert adopt(schedule("@hourly", enabled=True), off, NOON + DAY).next_run == NOON + DAY + HOUR


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("0 9 * *", "4 fields"),
        ("0 0 9 * * *", "6 fields"),
        ("0 24 * * *", "hour must be 0-23"),
        ("0 0 30 2 *", "day-of-month"),
        ("0 0 */31 2 1#5", "no such day"),
        ("@dayly", "Did you mean '@daily'"),
    ],
)
def test_a_bad_line_is_explained(typed, told):
    with pytest.raises(UsageError, match=told):
        check_cron(typed)


@seeded
@given(
    st.lists(st.text("0159*/,-#LWsun²", min_size=1, max_size=5), min_size=5, max_size=5), st.integers(0, 4)
)
def test_any_field_gives_slots_or_a_usage_error(fields, place):
    typed = " ".join(field if n == place else "*" for n, field in enumerate(fields))
    try:
        job = schedule(typed)
    except UsageError as error:
        assert "is not a cron line" in str(error)
    else:
        assert job.timetable.next(NOON) > NOON
