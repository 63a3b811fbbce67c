"""What holds for every chat platform, a new one included."""

import re
import subprocess
import sys

import pytest

from pinard_bot.platforms import PLATFORMS
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import Shared
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.model.errors import ConfigError
from pinard_core.model.text import secrets_in
from pinard_core.sandbox.environment import agent_environment, holds_servers_secrets


@pytest.fixture(params=PLATFORMS)
def platform(request):
    return PLATFORMS[request.param]


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def load_text(text):
        (tmp_path / "vignes.yaml").write_text(f"vignes:\n{text}\n")
        return load(Vignoble(tmp_path))

    return load_text


def test_no_agent_is_given_its_tokens(platform):
    tokens = dict.fromkeys(platform.tokens, "dummy")
    everything = AgentProfile(name="a", command=("a",), pass_env=("*",))
    given = agent_environment(tokens | {"OTHER": "kept"}, everything, Shared(pass_env=tuple(tokens)))
    assert given["OTHER"] == "kept"
    assert not given.keys() & tokens
    assert holds_servers_secrets(tokens)


def test_its_tokens_are_hidden_from_logs_and_chat(platform):
    assert secrets_in({name: name for name in platform.tokens}) == list(platform.tokens)


def test_its_example_ids_have_its_shapes(platform):
    assert re.fullmatch(platform.ids.user, platform.ids.example_user)
    assert re.fullmatch(platform.ids.channel, platform.ids.example_channel)


def test_its_keys_reach_the_directory(platform, loaded):
    name, user, channel = platform.name, platform.ids.example_user, platform.ids.example_channel
    text = f"people: {{a: {{role: admin, {name}: {user}}}}}\nchat: {{{name}: {{channel: {channel}}}}}"
    directory = loaded(text).directory()
    assert (directory.people["a"].accounts, directory.channels) == ({name: user}, {name: channel})


@pytest.mark.parametrize("shape", ["people: {{a: {{role: admin, {}: {}}}}}", "chat: {{{}: {{channel: {}}}}}"])
def test_a_slip_in_its_name_or_an_id_is_named(platform, loaded, shape):
    with pytest.raises(ConfigError, match=f"Did you mean '{platform.name}'"):
        loaded(shape.format(f"{platform.name}x", platform.ids.example_user))
    with pytest.raises(ConfigError, match=re.escape(platform.ids.advice)):
        loaded(shape.format(platform.name, "not an id"))


async def test_with_no_token_it_says_which_is_missing(platform):
    token = next(iter(platform.tokens))
    with pytest.raises(ConfigError, match=token):
        platform.connect({})
    assert token in (await platform.checkup({}, None))[0].text
    assert platform.instructions().startswith("1. ")


def test_the_descriptors_import_no_library():
    code = (
        "import sys; before = set(sys.modules); import pinard_bot.platforms;"
        "print(*{name.partition('.')[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)"
    )
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert sorted(imported.split()) == ["pinard_bot", "pinard_core"]
