"""No state of a session and its merge request stalls unseen."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pinard_core.features.merges.model.merge_state import voted
from pinard_core.features.merges.model.review import review
from pinard_core.features.stalls import model as stalls
from pinard_core.features.stalls.model import Patience, wait_of
from pinard_core.model.asks import Ask, kinds
from pinard_core.model.forge import Checks, Pipeline, Snapshot
from pinard_core.model.lifecycle import Trigger, allows, step
from pinard_core.model.sessions import Runtime, State, Work
from tests.features.merges.story import POLICY
from tests.model.reachable import reachable
from tests.support.records import NOW, a_session

DAY = 24 * 60 * 60
rarely = st.sampled_from([False, False, False, True])
names = st.sampled_from([(), (), ("deploy",)])
pipelines = st.builds(
    Pipeline, id=st.sampled_from("12"), checks=st.sampled_from(Checks), stopped=names, awaited=names
)
snapshots = st.builds(
    Snapshot,
    number=st.just(1),
    state=st.sampled_from(["open", "open", "open", "open", "merged", "closed"]),
    head=st.sampled_from("AB"),
    pipeline=pipelines,
    target_pipeline=st.none() | pipelines,
    blockers=names,
    **dict.fromkeys(("draft", "conflict", "behind", "queued"), rarely),
)
works = st.builds(
    Work,
    head=st.sampled_from(["", "A", "A", "B"]),
    uncommitted=names,
    push_error=st.sampled_from(["", "", "no"]),
)
turns = st.tuples(works, st.sampled_from(["finished", "finished", "interrupted", "failed"]))
happenings = st.sampled_from(Trigger) | snapshots | turns | st.sampled_from(["click", "hold"])


def after(session, happening):
    match happening:
        case Trigger():
            return step(session, happening, NOW) if allows(session, happening) else session
        case Snapshot():
            return session.but(merge_request=review(session, happening, POLICY)[0])
        case "click" if session.merge_request and session.merge_request.asked:
            return session.but(merge_request=voted(session.merge_request, "lead"))
        case "hold":
            return session.but(holds={} if session.holds else {"freeze": "It is frozen."})
        case (work, outcome):
            return session.but(work=work, last_turn=outcome)
    return session


def is_settled(session):
    """Over, or at rest with nothing left that was meant to land. It is judged apart from the rule."""
    request, work = session.merge_request, session.work
    landed = not work.head
    if request:
        carried = not work.head or f"head:{work.head}" in request.reported
        landed = request.seen.state != "open" and carried
    resting = session.state is State.IDLE and session.runtime is not Runtime.QUEUED and not session.holds
    whole = not (work.uncommitted or work.push_error or session.last_turn == "failed")
    return session.ended or (resting and whole and landed)


@seed(20300107)
@settings(max_examples=300, deadline=None)
@given(
    st.sampled_from([s for s in reachable() if not s.ended]), st.lists(happenings, min_size=4, max_size=20)
)
def test_every_state_is_moving_or_settled_or_asks_a_person_within_a_day(session, history):
    for happening in history:
        session = after(session, happening)
        # Each state is also tried at rest, where most of the waits are.
        for state in (session, after(session, Trigger.IDLE)):
            if wait := wait_of(state, Patience()):
                title, parts = stalls.ask_words(state, wait)
                assert (0 < wait.seconds <= DAY, wait.kind in kinds().values()) == (True, True)
                assert title
                assert parts[0].text
            else:
                # A turn that falls silent becomes stuck, which has a deadline.
                moving = state.state is State.WORKING and state.runtime is not Runtime.STOPPING
                assert moving or is_settled(state)


def test_an_ask_that_would_not_move_the_session_does_not_stand_for_it():
    session = a_session()

    def attended(kind, **fields):
        return stalls.is_attended(session, [Ask(id="1", kind=kind, title="", created_at=NOW, **fields)])

    assert attended("circuit_breaker", session=session.id)
    assert attended("incident", about={"sessions": f"other {session.id}"})
    assert not attended("circuit_breaker", session="other")
    assert not attended("collision", session=session.id)
