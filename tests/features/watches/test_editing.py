"""`watch` as people type it, and its key as people write it."""

import pytest

from pinard_bot.model.grammar import parse_command
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.features.people.daemon.verbs import carry_out
from pinard_core.features.watches.edits import plan_watch
from pinard_core.features.watches.model import ChangeWatch
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin
from pinard_core.model.watches import Watch

HERE = Origin(surface="discord", channel="800000000000000123")
FILE = "# Our projects.\nvignes:\n  api: {path: api}  # the back end\n  web: {path: web}\n"


@pytest.fixture
def vignoble(tmp_path):
    (tmp_path / "vignes.yaml").write_text(FILE)
    return Vignoble(tmp_path)


def typed(vignoble, text, origin=HERE):
    speaker = Speaker(surface=origin.surface, user="1")
    command = ChangeWatch(id="1", speaker=speaker, origin=origin, **parse_command(text).values)
    carry_out(vignoble, lambda directory: plan_watch(directory, command))
    return load(vignoble).directory().watches


def test_watches_are_added_replaced_and_stopped_and_the_comments_stay(vignoble):
    api = Watch(place=HERE, vigne="api", match=("error: checkout", "#500"), bot="Grafana Alerts", per_hour=3)
    web = Watch(place=HERE, vigne="web")
    assert typed(vignoble, "watch API —bot “Grafana Alerts” error: checkout, #500 --per-hour 3") == (api,)
    assert typed(vignoble, "watch web --start no") == (api, web.but(match=("no",), start=True))
    assert typed(vignoble, "watch web") == (api, web)
    assert vignoble.config_file.read_text().startswith(FILE)
    assert typed(vignoble, "watch api off") == (web,)
    assert typed(vignoble, "watch off api") == (web,)
    assert typed(vignoble, "watch off") == ()
    assert vignoble.config_file.read_text().startswith(FILE)


@pytest.mark.parametrize(
    ("text", "origin", "cause"),
    [
        ("watch apo error", HERE, "Did you mean 'api'"),
        ("watch api error --start timeout", HERE, "Put options before"),
        ("watch api error.*timeout", HERE, "plain words"),
        ("watch api --per-hour 500 error", HERE, "from 1 to 60"),
        ("watch api error", Origin(surface="slack", channel="D0123456789"), "Only a channel"),
        ("watch api error", Origin(surface="console", channel="terminal"), "Only a channel"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(vignoble, text, origin, cause):
    with pytest.raises(UsageError, match=cause):
        typed(vignoble, text, origin)
    assert vignoble.config_file.read_text() == FILE


@pytest.mark.parametrize(
    "settings",
    ["{match: [error 500, timeout], bot: Sentry}", "{match: '“error 500”, timeout', bot: '@Sentry'}"],
)
def test_a_list_and_a_line_of_words_mean_the_same(vignoble, settings):
    vignoble.config_file.write_text(
        f"{FILE}chat: {{discord: {{watch: {{{HERE.channel}: {{api: {settings}}}}}}}}}"
    )
    wanted = Watch(place=HERE, vigne="api", match=("error 500", "timeout"), bot="Sentry")
    assert load(vignoble).directory().watches == (wanted,)


@pytest.mark.parametrize(
    ("watch", "cause"),
    [
        ("C0123456789: {apo: {}}", "Did you mean 'api'"),
        ("'#alerts': {api: {}}", "'#alerts' is not"),
        ("C0123456789: {api: {macth: error}}", "Did you mean 'match'"),
        ("C0123456789: {api: {match: 'err.*'}}", "plain words"),
        ("C0123456789: {match: error}", "no vigne 'match'"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_line(vignoble, watch, cause):
    vignoble.config_file.write_text(f"{FILE}chat:\n  slack:\n    watch:\n      {watch}\n")
    with pytest.raises(ConfigError, match=f"line 8: .*{cause}"):
        load(vignoble)
