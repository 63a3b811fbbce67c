from datetime import timedelta

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from pinard_core.features.workers.model import plan
from pinard_core.model.errors import Refused
from pinard_core.model.lifecycle import TABLE, Trigger, allows, step
from pinard_core.model.sessions import Runtime, State
from tests.model.reachable import reachable
from tests.support.records import NOW, a_session

TEN_MINUTES = timedelta(minutes=10)


def test_every_trigger_has_a_rule_and_every_state_is_reached():
    assert set(TABLE) == set(Trigger)
    assert {session.state for session in reachable()} == set(State)
    assert {session.runtime for session in reachable()} == set(Runtime)


def test_any_live_session_can_be_killed_and_only_restore_brings_it_back():
    for session in reachable():
        if not session.ended:
            session = step(step(session, Trigger.END, NOW), Trigger.KILLED, NOW)
        assert [trigger for trigger in Trigger if allows(session, trigger)] == [Trigger.RESTORE]


@seed(20300107)
@given(st.lists(st.integers(0, 1000), max_size=60))
def test_no_walk_through_the_table_breaks_its_invariants(choices):
    session = a_session()
    for choice in choices:
        allowed = [trigger for trigger in Trigger if allows(session, trigger)]
        for refused in set(Trigger) - set(allowed):
            with pytest.raises(Refused):
                step(session, refused, NOW)
        trigger = allowed[choice % len(allowed)]
        before, session = session, step(session.but(worker_pid=1, open_requests=("r",)), trigger, NOW)
        assert session.launch - before.launch == (trigger in (Trigger.ADMIT, Trigger.RECOVER))
        if session.ended:
            assert (session.runtime, session.worker_pid) == (Runtime.STOPPED, None)
        if trigger in (Trigger.RECOVER, Trigger.END, Trigger.FAIL, Trigger.PARK):
            assert not session.open_requests
        # A slot is taken only through the queue.
        if before.runtime is Runtime.STOPPED:
            assert session.runtime in (Runtime.QUEUED, Runtime.STOPPING)


def idle(id, minutes, **changes):
    since = NOW - timedelta(minutes=minutes)
    return a_session(
        id, state=State.IDLE, reason="turn_ended", runtime=Runtime.RUNNING, since=since, **changes
    )


def ids(sessions):
    return [session.id for session in sessions]


def test_an_idle_session_parks_when_its_time_is_up():
    made = plan([idle("old", 11), idle("new", 4)], 8, TEN_MINUTES, NOW)
    assert (ids(made.park), made.look_again) == (["old"], NOW + timedelta(minutes=6))


def test_only_as_many_park_early_as_there_are_spawns_waiting():
    sessions = [idle("a", 1), idle("b", 3), idle("c", 2), a_session("waiting")]
    assert ids(plan(sessions, 3, TEN_MINUTES, NOW).park) == ["b"]
    sessions[1] = sessions[1].but(parking=True)
    assert plan(sessions, 3, TEN_MINUTES, NOW)[:2] == ([], [])


def test_a_session_woken_for_a_question_keeps_its_slot_for_a_moment():
    made = plan([idle("woken", 0, wanted_awake=True), a_session("waiting")], 1, TEN_MINUTES, NOW)
    assert (made.park, made.look_again) == ([], NOW + timedelta(seconds=5))
