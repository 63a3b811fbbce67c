import re
import subprocess
import sys

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.config_files.loader import load
from pinard_core.model.errors import ConfigError
from tests.support.paths import CHECKOUT

VIGNES = "vignes: {api: {path: api}}\n"


def written(folder, text):
    (folder / "vignes.yaml").write_text(VIGNES + text)
    return Vignoble(folder)


@pytest.mark.parametrize(
    ("notifiers", "cause"),
    [
        ("ops: {plugin: slak}", "notifiers.ops.plugin: .* Did you mean 'slack'"),
        ("team: ", "Add `plugin: NAME`"),
        ("slack: {priorites: urgent}", "line 2: notifiers.slack.priorites: .* Did you mean 'priorities'"),
        ("slack: {priorities: [urgnt]}", "Did you mean 'urgent'"),
        ("slack: {events: mr_merge}", "Did you mean 'mr_merged'"),
        ("slack: {vignes: apy}", "Did you mean 'api'"),
        ("slack: {secret_env: A_SECRET}", "no key 'secret_env'"),
        ("slack: {url: 'https://example.com/private'}", "Did you mean 'url_env'"),
        ("slack: {url_env: 'https://example.com/private'}", "not a variable's name"),
        ("slack: 'https://example.com/private'", "Put an address or a secret in .env"),
        ("slack: {url_env: OPS_URL}", "has WEBHOOK"),
        ("a.b: {plugin: slack}", "cannot name a notifier"),
    ],
)
def test_a_mistake_is_named_once_and_no_secret_is_quoted(tmp_path, notifiers, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        load(written(tmp_path, f"notifiers: {{{notifiers}}}"))
    [line] = str(raised.value).splitlines()
    assert "example.com" not in line


def test_the_manuals_example_loads_and_outlives_a_broken_edit(tmp_path):
    page = (CHECKOUT / "docs/notifiers.md").read_text()
    vignoble = written(tmp_path, re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    config = load(vignoble)
    assert config.notifiers["pager"].model_extra == {"url_env": "PAGER_APPRISE_URL"}
    vignoble.state.mkdir(exist_ok=True)
    last_good.save(vignoble, config)
    written(tmp_path, "notifiers: [")
    assert last_good.load(vignoble).config.notifiers == config.notifiers


def test_an_unused_plugin_is_not_imported(tmp_path):
    written(tmp_path, "notifiers: {slack: }")
    program = (
        "import sys, pinard_notifiers.process as p; p.load(p.Vignoble.find());"
        "print(*(m.rpartition('.')[2] for m in sys.modules if m.startswith('pinard_notifiers.')))"
    )
    env = {"HOME": str(tmp_path)}
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=env, text=True
    ).split()
    assert set(loaded) & {"slack", "discord", "webhook", "openclaw", "composio", "apprise", "desktop"} == {
        "slack"
    }
