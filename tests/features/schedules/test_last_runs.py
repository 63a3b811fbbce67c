"""A schedule's list of its last runs, and which requests for a run are repeats."""

from datetime import timedelta

import pytest

from pinard_core.config.cron import in_words
from pinard_core.features.schedules.model import PastRun, ScheduleState, already_requested, with_run
from tests.support.records import NOW

MINUTE = timedelta(minutes=1)
NEW = ScheduleState(id="deps")


def test_an_outcome_takes_the_place_of_its_start_and_five_runs_are_kept():
    state = NEW
    for number in range(7):
        state = with_run(state, PastRun(at=NOW + number * MINUTE, outcome="started", session=f"s{number}"))
    state = with_run(state, PastRun(at=NOW + 9 * MINUTE, outcome="failed", session="s5", reason="Why"))
    assert [run.session for run in state.runs] == ["s6", "s5", "s4", "s3", "s2"]
    assert state.runs[1] == PastRun(at=NOW + 5 * MINUTE, outcome="failed", session="s5", reason="Why")


def working_since(at):
    return {"awaited": ("s",), "runs": (PastRun(at=at, outcome="started", session="s"),)}


@pytest.mark.parametrize(
    ("fields", "repeat"),
    [
        (working_since(NOW), False),
        ({"requested_at": NOW - timedelta(seconds=2)}, True),
        ({"requested_at": NOW - MINUTE}, False),
        ({"requested_at": NOW - MINUTE, "requested_by": "ana"}, True),
        ({"requested_at": NOW - MINUTE, **working_since(NOW - MINUTE)}, True),
        ({"requested_at": NOW - MINUTE, **working_since(NOW - 2 * MINUTE)}, False),
    ],
)
def test_a_request_is_a_repeat_while_the_last_one_is_under_way(fields, repeat):
    assert already_requested(NEW.but(**fields), NOW) is repeat


def test_lines_and_shorthands_are_put_in_words():
    assert in_words("0 9 * * 1-5") == "At 09:00 on Monday through Friday"
    assert in_words("@daily") == "At 00:00 every day"
