from pinard_core.model.sessions import State, Status


def test_a_status_is_the_word_that_json_and_the_docs_have():
    assert " ".join(Status) == (
        "queued waiting starting working needs_input detecting stuck idle parked ci_queued ci_running "
        "ci_failed ci_blocked circuit_breaker conflict draft reviewing mergeable merging merged "
        "mr_closed stopping killed done"
    )


def test_each_state_of_a_started_session_is_a_status_too():
    assert set(State) - set(Status) == {State.NOT_STARTED, State.TERMINATED}


def test_a_session_needs_a_person_only_where_nothing_else_can_move_it():
    waiting = {status for status in Status if status.needs_a_person}
    assert waiting == {"needs_input", "stuck", "ci_blocked", "circuit_breaker", "mergeable"}
