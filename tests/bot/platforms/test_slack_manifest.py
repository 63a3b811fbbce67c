"""The app manifest asks for what Pinard needs, and no more."""

import yaml

from tests.standins.slack.methods import METHODS
from tests.standins.slack.workspace import EVENT_SCOPES, MANIFEST

APP = yaml.safe_load(MANIFEST.read_text())


def test_every_scope_has_a_use_and_every_use_its_scope():
    for_methods = {method.scope for method in METHODS.values() if method.scope}
    for_events = {EVENT_SCOPES[event] for event in APP["settings"]["event_subscriptions"]["bot_events"]}
    for_channel_info = {"channels:read", "groups:read", "im:read", "mpim:read"}
    needed = for_methods | for_events - {None} | for_channel_info | {"commands", "assistant:write"}
    assert sorted(APP["oauth_config"]["scopes"]["bot"]) == sorted(needed)


def test_the_app_needs_no_public_address():
    assert APP["settings"]["socket_mode_enabled"]
    assert APP["settings"]["interactivity"]["is_enabled"]
    assert "url:" not in yaml.safe_dump(APP)


def test_people_can_use_the_command_and_write_to_the_bot():
    [command] = APP["features"]["slash_commands"]
    assert (command["command"], command["should_escape"]) == ("/pinard", True)
    assert APP["features"]["app_home"]["messages_tab_enabled"]
    assert not APP["features"]["app_home"]["messages_tab_read_only_enabled"]
