"""`schedule …` as chat programs pass it on."""

import pytest

from pinard_bot.model.grammar import parse_command
from pinard_core.config.cron import check_cron
from pinard_core.model.errors import UsageError


@pytest.mark.parametrize("quoted", ["{}", '"{}"', "“{}”", "‘{}’", "`{}`", "```{}```", "«\u00a0{}\u00a0»"])
@pytest.mark.parametrize("cron", ["* * * * *", "0 9 * * 1-5", "@daily"])
def test_a_cron_line_survives_its_quotes(quoted, cron):
    added = parse_command(f"Schedule Add `deps` api {quoted.format(cron)} Say “hi” *now*")
    assert (added.action, added.name, added.project) == ("add", "deps", "api")
    assert (check_cron(added.cron), added.prompt) == (cron, "Say “hi” *now*")


@pytest.mark.parametrize(
    "rest",
    [
        "api @daily --timezone Europe/Paris --once Go on",
        "api @daily Go on —timezone=“Europe/Paris” —once",
        "--once api --timezone Europe/Paris @daily Go on",
    ],
)
def test_options_may_stand_on_either_side_of_the_prompt(rest):
    added = parse_command(f"schedule add deps {rest}")
    assert (added.timezone, added.once, added.prompt) == ("Europe/Paris", True, "Go on")


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("schedule puase deps", "Did you mean 'pause'"),
        ("schedule run deps now", "did not expect 'now'"),
        ("schedule add deps api", "cron is missing"),
        ("schedule add deps api @daily --timezon UTC Go", "Did you mean '--timezone'"),
    ],
)
def test_a_mistake_is_named(typed, told):
    with pytest.raises(UsageError, match=told):
        parse_command(typed)
