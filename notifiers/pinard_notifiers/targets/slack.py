"""A Slack incoming webhook."""

import html
import json
from typing import ClassVar

from pinard_core.config.section import Section
from pinard_core.model.notifications import Alert
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.targets.posting import address, body, heading, lines, post, unpinged


class SlackOptions(Section):
    url_env: str = "SLACK_WEBHOOK_URL"


def message(alert: Alert) -> dict[str, object]:
    text = html.escape(unpinged(lines(heading(alert), body(alert), alert.url)), quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


class SlackNotifier:
    options: ClassVar[type[Section]] = SlackOptions

    def __init__(self, context: NotifierContext[SlackOptions]) -> None:
        self._url = address(context, context.options.url_env)

    async def send(self, alert: Alert) -> None:
        await post(self._url, json.dumps(message(alert)).encode())
