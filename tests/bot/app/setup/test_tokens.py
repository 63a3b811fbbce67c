import json
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from pinard_bot.app.setup.asking import piped
from pinard_bot.platforms.slack.setup import creation_link
from pinard_core.config.env_file import read_variables, store_variables
from pinard_core.model.errors import UsageError
from tests.standins.slack.workspace import MANIFEST

NAMES = ["BOT_TOKEN", "APP_TOKEN"]


@pytest.mark.parametrize(
    "text",
    [
        "xoxb-1\nxapp-2\n",
        "\ufeff xoxb-1 \r\n\r\n“xapp-2”",
        "xoxb-1 xapp-2",
        "# ours\nexport APP_TOKEN='xapp-2' # new\nOTHER_KEY=3\nBOT_TOKEN = xoxb-1\n",
    ],
)
def test_piped_tokens(text):
    assert piped(text, NAMES) == {"BOT_TOKEN": "xoxb-1", "APP_TOKEN": "xapp-2"}


@pytest.mark.parametrize("text", ["secret secret secret", "secret" * 20_000], ids=["many", "long"])
def test_too_much_input_is_refused_unquoted(text):
    with pytest.raises(UsageError) as refusal:
        piped(text, NAMES)
    assert "secret" not in str(refusal.value)


def test_storing_keeps_other_lines_and_makes_the_file_private(tmp_path):
    path = tmp_path / ".env"
    path.write_text('# Ours\n\nexport A=old  # why\nKEY="two\nA=lines"\nLAST=1')
    path.chmod(0o644)
    store_variables(path, {"A": "new", "B": "it's #odd\\"})
    assert path.read_text().startswith('# Ours\n\nexport A=new  # why\nKEY="two\nA=lines"\nLAST=1\nB=')
    assert read_variables(path) == {"A": "new", "KEY": "two\nA=lines", "LAST": "1", "B": "it's #odd\\"}
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_link_carries_the_whole_manifest():
    query = parse_qs(urlsplit(creation_link()).query)
    assert json.loads(query["manifest_json"][0]) == yaml.safe_load(MANIFEST.read_text())
