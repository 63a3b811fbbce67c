"""Who vouches for an issue whose description was edited."""

import pytest

from pinard_core.features.issues.model.rules import vouched
from pinard_core.plugins.forges.gitea import conversation, wire


@pytest.mark.parametrize(
    ("said", "trusted"), [({}, True), ({"content_version": 0}, True), ({"content_version": 1}, False)]
)
def test_an_operators_issue_waits_for_a_person_once_it_is_edited(said, trusted):
    fields = {"id": 1, "number": 1, "title": "Fix it", "state": "open", "user": {"id": 1, "login": "lead"}}
    issue = wire.Issue.model_validate(fields | said)
    history = conversation.history(issue, [], "pinard")
    assert vouched(issue.as_issue(), history, lambda user: user == "lead") is trusted
