"""An ask's details are stored as strings, just as the first release stored them."""

import json

import pytest

from pinard_core.features.asks.model.reminders import InTurn
from pinard_core.model.asks import Ask, kinds
from pinard_core.model.messages import InboxMessage
from tests.formats.stored import HERE
from tests.support.records import NOW

MESSAGE = InboxMessage.model_validate({"message": "Fix it.", "from": "daemon", "mr": 7}).model_dump_json()
PLAN = (HERE / "1/plans/filled.json").read_text()
REQUEST = {"request": "r1", "key": "k", "common_key": ""}
FIRST_RELEASE = {
    "budget": {"budget": "b1", "ceiling": "12.5"},
    "collision": {"other": "api--api-000001"},
    "escalation": {"event": "pipeline_failed"},
    "held_feedback": {"event": "review_comment", "commit": "abc", "message": MESSAGE},
    "incident": {"vigne": "api", "incident": "i1", "sessions": "one two"},
    "issue_backlog": {"vigne": "api"},
    "needs_approval": json.loads((HERE / "1/asks/real.json").read_text())["about"],
    "not_merged": {"first": "api--api-000001"},
    "permission": REQUEST | {"grant_seconds": "28800", "earns_rule": "3"},
    "plan": {"plan": PLAN},
    "question": {"id": "q1"},
    "rule": {"key": "k", "common_key": "c", "vigne": "api", "asker": "one", "deed": "run a command"},
    "schedule_failed": {"schedule": "nightly", "vigne": "api"},
    "session_lost": {},
    "shared_budget": {"budget": "b1", "ceiling": "1e+21", "sessions": "one two", "vigne": ""},
    "untrusted_input": {"message": MESSAGE},
}
SINCE = {
    "network": REQUEST | {"host": "example.invalid"},
    "permission": REQUEST | {"patterns": "pytest *\nruff *", "always_by_pattern": "yes"},
    "push_failed": {"error": "e1", "dropped": ""},
    "setup_failed": {"commit": "abc", "pipeline": "1", "message": "Look.", "hosts": "a.invalid b.invalid"},
    "untrusted_input": {"vigne": "api", "issue": "p-7"},
}


def details(kind, about):
    return kinds()[kind].details.of(Ask(id="1", kind=kind, title="", about=about, created_at=NOW))


@pytest.mark.parametrize(("kind", "about"), [*FIRST_RELEASE.items(), *SINCE.items()])
def test_details_are_written_as_they_were_read(kind, about):
    assert details(kind, about).stored() == about


def test_details_are_read_as_their_types():
    request = details("permission", FIRST_RELEASE["permission"] | SINCE["permission"])
    assert (request.patterns, request.always_by_pattern, request.earns_rule) == (
        ("pytest *", "ruff *"),
        True,
        3,
    )
    assert details("incident", FIRST_RELEASE["incident"]).sessions == ("one", "two")


def test_an_ask_that_can_time_out_names_the_request_to_answer():
    timed = [kind for kind in kinds().values() if kind.in_turn]
    assert timed and all(issubclass(kind.details, InTurn) for kind in timed)
