"""Whether Slack is set up: the tokens, the scopes and the channels. Every call only reads."""

import asyncio
import contextlib
import re
from collections.abc import Mapping, Sequence

import aiohttp

from pinard_bot.platforms.checkup import channel_findings
from pinard_bot.platforms.slack import APP_TOKEN, BOT_TOKEN, DESCRIPTOR
from pinard_bot.platforms.slack.api import Api, refusal
from pinard_bot.platforms.slack.places import is_in, privacy_of
from pinard_bot.platforms.slack.settings import API_URL, MANIFEST_FILE, SCOPES, WHERE_TO_GET, read_settings
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.health import Finding, explained, failed, ok, warning

_NETWORK = f"Check the network, any proxy and {API_URL}, then try again."
# Pinard works without these, as an app installed from the first release's manifest does.
_ADDS = {
    "assistant:write": "Slack's own status and stop button on a paid plan, but Slack then shuts out guests",
    "mpim:history": "hearing replies in group messages",
    "mpim:read": "starting sessions in group messages",
}
_APP_ID = re.compile(r"xapp-\d+-(A[A-Z0-9]+)-")


async def findings(env: Mapping[str, str], channels: Sequence[str] | None = None) -> list[Finding]:
    """Check the tokens' kinds, whether Slack takes them, their scopes, and each channel."""
    try:
        settings = read_settings(env)
    except ConfigError as error:
        lines = str(error).splitlines()
        return [failed("Slack tokens", *explained(line, "Correct it, or leave it out.")) for line in lines]
    async with aiohttp.ClientSession() as session:
        api = Api(settings, session)
        (bot, bot_id), app = await asyncio.gather(_bot_token(api), _app_token(api))
        if bot.verdict != "ok":
            return [bot, app]
        if app.verdict == "ok":
            app = await _other_app(api, bot_id, settings.tokens[APP_TOKEN]) or app
        seen = await channel_findings(DESCRIPTOR, channels, lambda id: _channel(api, id))
        return [bot, app, judge_scopes(api.scopes), *seen]


def judge_scopes(granted: set[str] | None) -> Finding:
    subject = "Slack scopes"
    if granted is None:
        fix = "Let any proxy pass the x-oauth-scopes header, or compare them with the app's manifest."
        return warning(subject, "Slack's answer did not list them.", fix)
    missing = [scope for scope in SCOPES if scope not in granted]
    adds = "".join(f" {scope} would add {_ADDS[scope]}." for scope in missing if scope in _ADDS)
    if needed := [scope for scope in missing if scope not in _ADDS]:
        fix = "Add them under OAuth & Permissions, and reinstall the app."
        return failed(subject, f"The app lacks {', '.join(needed)}.{adds}", fix)
    if missing:
        fix = (
            f"To have them, and Pinard in each message's menu, paste {MANIFEST_FILE} into the Slack app's "
            "App Manifest page, and reinstall the app."
        )
        return warning(subject, f"All that Pinard needs are granted.{adds}", fix)
    return ok(subject, f"All {len(SCOPES)} are granted.")


async def _bot_token(api: Api) -> tuple[Finding, str]:
    subject = "Slack bot token"
    try:
        me = await api.call("auth.test")
    except PinardError as error:
        return failed(subject, *explained(error, _NETWORK)), ""
    return ok(subject, f"It is @{me.get('user')}, in {me.get('team')}."), me.get("bot_id", "")


async def _app_token(api: Api) -> Finding:
    subject = "Slack app token"
    try:
        # The address is never opened, since a second socket would take events from the running bot.
        await api.call("apps.connections.open", token=APP_TOKEN)
    except PinardError as error:
        return failed(subject, *explained(error, _NETWORK))
    return ok(subject, "It can open Socket Mode.")


async def _other_app(api: Api, bot_id: str, app_token: str) -> Finding | None:
    """A failure if the tokens are of two apps: each works alone, but the bot would hear nothing."""
    # A failure here is a missing scope or the network, which other findings report.
    with contextlib.suppress(PinardError):
        if named := _APP_ID.match(app_token):
            app = (await api.call("bots.info", bot=bot_id))["bot"].get("app_id")
            if app and app != named[1]:
                text = f"{APP_TOKEN} is of the app {named[1]}, and {BOT_TOKEN} is of {app}."
                return failed("Slack app token", text, WHERE_TO_GET[APP_TOKEN])
    return None


async def _channel(api: Api, id: str) -> Finding:
    subject = f"Slack channel {id}"
    try:
        channel = (await api.call("conversations.info", channel=id))["channel"]
        if channel.get("is_archived"):
            raise refusal("", {"error": "is_archived"}, BOT_TOKEN, id)
        if not is_in(channel):
            raise refusal("", {"error": "not_in_channel"}, BOT_TOKEN, id)
    except PinardError as error:
        return failed(subject, *explained(error, _NETWORK))
    return ok(subject, f"Pinard is in #{channel.get('name', id)}, a {privacy_of(channel)} channel.")
