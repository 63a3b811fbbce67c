"""Setting up Slack."""

import json
from collections.abc import Mapping
from urllib.parse import quote

from pinard_bot.platforms.slack.settings import MANIFEST


def creation_link() -> str:
    encoded = quote(json.dumps(MANIFEST, separators=(",", ":")), safe="")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={encoded}"


def instructions() -> str:
    return (
        f"1. Open this link, choose your workspace, and create the app:\n\n{creation_link()}\n\n"
        "2. Under OAuth & Permissions, install the app, and copy the Bot User OAuth Token.\n"
        "3. Under Basic Information, App-Level Tokens, generate one with the scope connections:write.\n"
    )


async def invitation(env: Mapping[str, str]) -> str:
    return "In Slack, go to the channel that Pinard should use, and type:\n\n    /invite @pinard"
