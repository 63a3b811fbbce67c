"""`reactions` in vignes.yaml."""

import re

import pytest

from pinard_core.config.reactions import Reaction, Reactions
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.config_files.loader import load
from pinard_core.model.errors import ConfigError
from pinard_core.model.notifications import Alert, priorities
from pinard_notifiers.news import ranked
from tests.support.paths import CHECKOUT
from tests.support.records import NOW

PAGE = (CHECKOUT / "docs/merge-requests.md").read_text()


@pytest.fixture
def read(tmp_path):
    def read(top, own=""):
        (tmp_path / "vignes.yaml").write_text(f"reactions: {top}\nvignes:\n  api: {{path: api, {own}}}\n")
        return load(Vignoble(tmp_path))

    return read


def test_a_vigne_changes_only_the_keys_that_it_names(read):
    top = "{pipeline_failed: {retries: 2, message: Top, escalate_seconds: 60}, merge_conflict: notify}"
    own = (
        "reactions: {pipeline_failed: {message: Own, escalate_seconds: never}, merge_conflict: {retries: 1}}"
    )
    reactions = read(top, own).vignes["api"].reactions
    assert reactions.rules()["pipeline_failed"] == Reaction("agent", "Own", 2)
    assert reactions.rules()["merge_conflict"] == Reaction("notify", "", 1)
    assert reactions.escalations() == {"pipeline_failed": 0}


def test_a_vignes_own_older_keys_outrank_the_top(read):
    top = "{pipeline_failed: {retries: 2}, needs_approval: merge}"
    assert read(top).vignes["api"].reactions.needs_approval.action == "merge"
    reactions = read(top, "circuit_breaker: 9, auto_merge: false").vignes["api"].reactions
    assert (reactions.pipeline_failed.retries, reactions.needs_approval.action) == (None, "notify")


def test_the_last_good_configuration_keeps_them(read, tmp_path):
    config = read("{bot_comment: {bots: Lint}}", "reactions: {bot_comment: {retries: 1}}")
    last_good.save(Vignoble(tmp_path), config)
    (tmp_path / "vignes.yaml").write_text("broken: [")
    row = last_good.load(Vignoble(tmp_path)).config.vignes["api"].reactions.bot_comment
    assert (row.bots, row.retries) == (("lint",), 1)


@pytest.mark.parametrize(
    ("top", "said"),
    [
        ("{pipeline_failed: merge}", "pipeline_failed.action.*one of agent, notify"),
        ("{needs_approval: {action: agent}}", "one of notify, merge"),
        ("{mr_closed: agent}", "mr_closed.action.*one of notify"),
        ("{mr_closed: {retries: 2}}", "mr_closed.retries"),
        ("{pipeline-failed: notify}", "pipeline_failed"),
        ("{merge_conflict: {retries: -1}}", "greater than or equal to 0"),
        ("{merge_conflict: {escalate_seconds: 30m}}", "Expected a number"),
        ("{merge_conflict: {priority: urgnet}}", "urgent"),
        ("{bot_comment: {bots: 'one, two'}}", "List user names"),
    ],
)
def test_what_makes_no_sense_is_refused(read, top, said):
    with pytest.raises(ConfigError, match=said):
        read(top)


def test_a_priority_reaches_notifiers_and_an_escalation_stays_urgent(read):
    config = read("{permission: {priority: warning}}", "reactions: {permission: {priority: info}}")
    alert = Alert(id="1", event="permission", priority="urgent", at=NOW, title="May I?", vigne="api")
    alerts = [alert, alert.but(vigne="gone"), alert.but(reminder="escalated"), alert.but(event="mr_closed")]
    assert [ranked(config, each).priority for each in alerts] == ["info", "warning", "urgent", "urgent"]


def test_the_manual_has_each_event_and_an_example_that_loads(tmp_path):
    assert {
        event for event in Reactions.model_fields if event not in priorities() or f"`{event}`" not in PAGE
    } == set()
    (tmp_path / "vignes.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    assert load(Vignoble(tmp_path)).vignes["docs"].reactions.pipeline_failed.retries == 2
