"""The variables that Slack needs, checked before any call."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from urllib.parse import urlsplit

import yaml

from pinard_bot.platforms import network
from pinard_bot.platforms.slack import APP_TOKEN, BOT_TOKEN
from pinard_core.model.errors import ConfigError

API_URL = "PINARD_SLACK_API_URL"
WHERE_TO_GET = {
    BOT_TOKEN: "Copy the Bot User OAuth Token from the Slack app's OAuth & Permissions page.",
    APP_TOKEN: "Make an app-level token with connections:write on the Slack app's Basic Information page.",
}
# In a checkout this is a link to manifests/slack-app.yaml. A wheel holds the file itself.
MANIFEST_FILE = files(__package__).joinpath("slack-app.yaml")
MANIFEST = yaml.safe_load(MANIFEST_FILE.read_text("utf-8"))
SCOPES = sorted(MANIFEST["oauth_config"]["scopes"]["bot"])
_PREFIXES = {BOT_TOKEN: "xoxb-", APP_TOKEN: "xapp-"}
_KINDS = {
    r"xoxb-.*": f"a bot token, which belongs in {BOT_TOKEN}",
    r"xapp-.*": f"an app-level token, which belongs in {APP_TOKEN}",
    r"xoxp-.*": "a user token",
    r"xoxe[.-].*": "a configuration token, or one that rotates",
    r"https?://.*": "an address",
    r"[0-9a-f]{32}": "a signing or client secret",
    r"[\w-]{23,}\.[\w-]{6,}\.[\w-]{27,}": "a Discord token",
    r"(?s).*": "the wrong kind of token",
}
_SLACK_DOMAINS = (".slack.com", ".slack-gov.com")


@dataclass(frozen=True)
class Settings:
    tokens: Mapping[str, str] = field(repr=False)
    api_url: str

    def is_slack(self, url: str) -> bool:
        """Whether the address may be given the bot's token. A file's address can be anyone's."""
        address = urlsplit(url)
        official = address.scheme == "https" and f".{address.hostname}".endswith(_SLACK_DOMAINS)
        return official or address[:2] == urlsplit(self.api_url)[:2]


def read_settings(env: Mapping[str, str]) -> Settings:
    tokens = {name: env.get(name, "").strip() for name in _PREFIXES}
    if tokens[BOT_TOKEN].startswith("xapp-") and tokens[APP_TOKEN].startswith("xoxb-"):
        raise ConfigError(
            f"{BOT_TOKEN} and {APP_TOKEN} are swapped. Exchange them: the bot token starts with xoxb-."
        )
    if mistakes := [f"{m} {WHERE_TO_GET[name]}" for name in tokens if (m := _mistake(name, tokens[name]))]:
        raise ConfigError("\n".join(mistakes))
    return Settings(tokens, network.api_url(env, API_URL, "https://slack.com/api") + "/")


def _mistake(name: str, token: str) -> str:
    if not token:
        return f"{name} is not set."
    if not token.startswith(_PREFIXES[name]):
        kind = next(kind for shape, kind in _KINDS.items() if re.fullmatch(shape, token))
        return f"{name} is {kind}: it must start with {_PREFIXES[name]}."
    if not all("!" <= character <= "~" for character in token):
        return f"{name} has a space or a stray character in it."
    return ""
