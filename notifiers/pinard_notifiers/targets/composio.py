"""Slack, Discord or Gmail, through Composio's tool execution."""

import json
import re
from typing import ClassVar, Literal

from pydantic import BaseModel, ValidationError

from pinard_core.config.section import Section
from pinard_core.model.errors import ConfigError, Refused, Unavailable
from pinard_core.model.notifications import Alert
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.targets import discord, slack
from pinard_notifiers.targets.posting import URL, body, heading, lines, post

# The service's own failure comes inside a 200, in that service's words.
_PASSING = re.compile(r"rate.?limit|too many requests|timed? ?out|\b(429|50[0234])\b", re.IGNORECASE)


class ComposioOptions(Section):
    app: Literal["slack", "discord", "gmail"] = "slack"
    # YAML reads a Discord channel's id as a number.
    to: str | int
    user: str | int = "default"
    account: str = ""
    key_env: str = "COMPOSIO_API_KEY"
    url: str = "https://backend.composio.dev"


class _Result(BaseModel):
    successful: bool
    error: str | None = None


def tool_call(app: str, to: str, alert: Alert) -> tuple[str, dict[str, object]]:
    """The tool that sends the alert there, and its arguments."""
    if app == "slack":
        return "SLACK_SEND_MESSAGE", {"channel": to, **slack.message(alert)}
    if app == "discord":
        return "DISCORDBOT_CREATE_MESSAGE", {"channel_id": to, **discord.message(alert)}
    subject, text = " ".join(heading(alert).split()), lines(body(alert), alert.url)
    return "GMAIL_SEND_EMAIL", {"recipient_email": to, "subject": subject, "body": text, "is_html": False}


class ComposioNotifier:
    options: ClassVar[type[Section]] = ComposioOptions

    def __init__(self, context: NotifierContext[ComposioOptions]) -> None:
        self._options = context.options
        if not re.fullmatch(URL, self._options.url):
            raise ConfigError("Its `url` must start with https:// or http://.")
        self._key = context.secret(self._options.key_env)

    async def send(self, alert: Alert) -> None:
        options = self._options
        tool, arguments = tool_call(options.app, str(options.to), alert)
        # Composio's base version of each tool. Later ones may rename arguments.
        call = {"user_id": str(options.user), "version": "00000000_00", "arguments": arguments}
        call |= {"connected_account_id": options.account} if options.account else {}
        url = f"{options.url.rstrip('/')}/api/v3/tools/execute/{tool}"
        answer = await post(url, json.dumps(call).encode(), {"x-api-key": self._key}, read_answer=True)
        try:
            result = _Result.model_validate_json(answer)
        except ValidationError:
            raise Refused("Its answer was not a tool's result. Check its `url`.") from None
        if not result.successful:
            cause = f"{tool} failed: {result.error or 'Composio gave no reason.'}"
            raise Unavailable(cause) if _PASSING.search(cause) else Refused(cause)
