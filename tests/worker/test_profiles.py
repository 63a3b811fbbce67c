"""What a profile's data makes of an agent's start, its requests and its usage."""

import json
from pathlib import Path

import pytest

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.sessions import Usage
from pinard_core.plugins.installed_agents import installed
from pinard_core.worker.acp import choices
from pinard_core.worker.acp.launch import Launch
from pinard_core.worker.acp.updates import ToolCall
from pinard_core.worker.meter import growth, tokens_in
from pinard_core.worker.permissions.requests import read_request, with_command

PROFILE = AgentProfile(
    name="house",
    command=("house", "--from={folder}"),
    model_arguments=("-m", "{model}"),
    json_env={"HOUSE": {"read": ["{folder}/a"], "may": {"run": "ask"}}},
)


def test_a_model_is_named_only_if_one_was_chosen():
    assert Launch(PROFILE, Path("/s")).argv == ["house", "--from=/s"]
    assert Launch(PROFILE, Path("/s"), "big{folder}").argv[2:] == ["-m", "big{folder}"]


def test_settings_are_laid_over_the_users_own():
    theirs = json.dumps({"read": ["mine"], "may": {"run": "yes", "edit": "no"}, "theme": "{folder}"})
    merged = json.loads(Launch(PROFILE, Path('/"s')).environment({"HOUSE": theirs})["HOUSE"])
    assert merged == {"read": ["mine", '/"s/a'], "may": {"run": "ask", "edit": "no"}, "theme": "{folder}"}


@pytest.mark.parametrize("theirs", ["{oops", "[]"])
def test_settings_that_cannot_be_added_to_are_not_dropped(theirs):
    with pytest.raises(PinardError, match="Pinard adds to HOUSE"):
        Launch(PROFILE, Path("/s")).environment({"HOUSE": theirs})


def test_models_are_read_from_groups_too():
    option = {"id": "m", "category": "model", "options": [{"value": "a"}, {"options": [{"value": "b"}]}]}
    assert choices.models({"configOptions": [None, option]}) == ["a", "b"]
    assert choices.models({"models": {"availableModels": [{"modelId": "c"}]}}) == ["c"]


@pytest.mark.parametrize(
    ("form", "fields", "command"),
    [
        ("title", {"title": "rm a"}, "rm a"),
        ("input", {"title": "Terminal"}, ""),
        ("quoted", {"raw_input": {"command": """"rm 'a' "'$b'"""}}, "rm 'a' $b"),
        ("quoted", {"raw_input": {"command": "rm 'a b'"}}, "rm 'a b'"),
        ("input", {"content": [{"content": {"text": '{"command": "rm a"}'}}]}, "rm a"),
        ("input", {"content": [{"content": {"text": '{"command": "rm'}}]}, ""),
    ],
)
def test_the_command_is_found_however_it_is_given(form, fields, command):
    call = with_command(ToolCall(kind="execute", **fields).with_input, form)
    assert read_request(call, Path("/w")).subject == command


def test_usage_is_never_counted_twice_or_made_up():
    assert growth(Usage(tokens=5, usd=1), Usage(usd=1.5)) == Usage(usd=0.5)
    assert growth(Usage(tokens=500), Usage(tokens=300)) == Usage(tokens=0)
    assert tokens_in({"_meta": {"totalTokens": 1, "usage": {"totalTokens": 3}}}) == 3
    assert tokens_in({"usage": "lots"}) is None


def test_with_no_agent_installed_the_error_is_short(tmp_path):
    with pytest.raises(ConfigError, match=r"No agent is installed.*npm install.*codex, opencode") as raised:
        installed("", {}, {"PATH": str(tmp_path)}, tmp_path)
    assert len(str(raised.value)) < 300


async def test_an_unknown_model_stops_the_start_and_limits_are_told_once(rig):
    profile = {"limits": ("It cannot sing.",)}
    for model, flags, reason in [("big", {}, "no choice of model"), ("bog", {"models": "big"}, "'bog'")]:
        rig.session = rig.session.but(model=model)
        await rig.start(profile=profile, **flags)
        ended = await rig.next("session_ended")
        assert ended.reason == "cannot_start"
        assert reason in ended.detail
        await rig.kill()
    rig.session = rig.session.but(model="big")
    for _ in range(2):
        await rig.start(profile=profile, models="big")
        await rig.turn("hello")
        await rig.kill()
    assert [call["modelId"] for call in rig.calls("session/set_model")] == ["big", "bog", "big", "big"]
    assert [event.text for event in rig.all("agent_notice")] == ["It cannot sing."]


async def test_junk_is_reported_once_and_its_size_named(rig):
    script = 'echo "no licence" >&2; head -c 10000000 /dev/zero | tr "\\0" x; echo; echo more; exit 3'
    await rig.start(profile={"command": ("sh", "-c", script)})
    ended = await rig.next("session_ended")
    assert all(part in ended.detail for part in ("status 3", "no licence", "more"))
    [told] = rig.all("agent_notice")
    assert "10,000,000 characters that is not ACP" in told.text
    assert "no licence" in told.text
    assert len(told.text) < 400
