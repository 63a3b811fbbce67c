import pytest
from pydantic import ValidationError

from pinard_core.config.fleet import Incidents
from pinard_core.features.collisions.model import rivals
from pinard_core.features.incidents.model import Incident, fingerprint, observed
from pinard_core.features.plans.model import hold_key, waits_for
from pinard_core.model.forge import Checks, Pipeline
from pinard_core.model.sessions import Origin, Work
from tests.support.records import NOW, a_session

ONE = """\
2030-01-07T09:00:01.5Z Checking out 3f9c2a1b as pinard/api--api-3f9c2a
rootdir: /builds/a1/checks-api-3
tests/test_login.py::test_mine PASSED
E   OSError: /tmp/tmpab3x_z9/db.sqlite is locked by <Pool at 0x7f3a2c>
\x1b[31mFAILED\x1b[0m tests/test_db.py::test_open
===== 1 failed, 40 passed, 1 warning in 3.21s =====
"""
TWO = """\
2030-01-08T17:42:59.0Z Checking out deadbeef as refs/merge-requests/12/head\r
rootdir: /srv/runner/checks-api-12\r
FAILED tests/test_db.py::test_open\r
E   OSError: /var/tmp/x/db.sqlite is locked by <Pool at 0x11>\r
=== 1 failed, 112 passed, 3 warnings in 61.0s ===\r
"""


def test_times_paths_ids_counts_order_and_passing_tests_are_ignored():
    assert fingerprint(ONE) == fingerprint(TWO) != ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("test_open", "test_open2"),
        ("test_db", "test_cache"),
        ("OSError", "KeyError"),
        ("=====\n", "=====\nFAILED tests/test_login.py::test_mine\n"),
        ("=====\n", "=====\napp.py:1:1: F401 unused import\n"),
    ],
)
def test_another_failure_or_one_more_is_told_apart(old, new):
    assert fingerprint(ONE.replace(old, new)) != fingerprint(ONE)


def test_an_empty_log_matches_nothing():
    assert fingerprint(" \n") == ""


@pytest.mark.parametrize(
    ("runs", "state"),
    [
        ("a:passed a:passed", "open"),
        ("a:running a:passed", "open"),
        ("a:passed b:running b:failed", "open"),
        ("a:passed b:passed", "fixed"),
        ("a:failed a:passed", "fixed"),
    ],
)
def test_only_a_new_green_run_ends_an_incident(runs, state):
    incident = Incident(
        id="i", vigne="api", target="main", causes=(), log="", origin=Origin(surface=""), since=NOW
    )
    for id, checks in (run.split(":") for run in runs.split()):
        incident = observed(incident, Pipeline(id=id, checks=Checks(checks)))
    assert incident.state == state


def test_the_settings_take_a_switch_and_refuse_an_incident_of_one():
    assert not Incidents.model_validate(False).enabled
    assert not Incidents.model_validate("off").enabled
    with pytest.raises(ValidationError, match="sessions"):
        Incidents(sessions=1)


def test_only_sessions_that_race_to_the_same_branch_are_rivals():
    me = a_session("me", work=Work(head="abc"))
    others = [
        me,
        me.but(id="rival"),
        me.but(id="elsewhere", target="cuvee/x"),
        me.but(id="other-project", vigne="web"),
        me.but(id="no-commits", work=Work()),
        me.but(id="ending", ending="killed"),
        me.but(id="waiting", holds={hold_key("me"): ""}),
    ]
    assert [one.id for one in rivals(me, others)] == ["rival"]


def test_a_wait_is_followed_through_other_sessions():
    sessions = {id: a_session(id, holds={hold_key(first): ""}) for id, first in ("ab", "bc")}
    assert waits_for("a", "c", sessions)
    assert not waits_for("c", "a", sessions)
