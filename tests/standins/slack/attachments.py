"""The attachments that Slack's client makes when a person pastes a table or forwards a message."""

from .records import TEAM, present
from .text import rich_text


def table(rows):
    """The first row is rich text, as a heading is, and the others are raw."""
    heading, *others = rows
    cells = [[{"type": "raw_text", "text": cell} if cell else None for cell in row] for row in others]
    block = {"type": "table", "rows": [[rich_text(cell) for cell in heading], *cells]}
    return {"id": 1, "fallback": "[no preview available]", "blocks": [block]}


def forward(slack, message):
    blocks = message.wire().get("blocks")
    original = {"team": TEAM, "channel": message.channel, "ts": message.ts}
    return {
        "id": 1,
        "is_share": True,
        "is_msg_unfurl": True,
        "ts": message.ts,
        "author_id": message.user,
        "author_name": message.user[2:].title(),
        "channel_id": message.channel,
        "from_url": slack.link(message),
        "text": message.raw_text,
        "footer": "Slack Conversation",
    } | present(
        files=[file.wire() for file in message.files],
        message_blocks=blocks and [original | {"message": {"blocks": blocks}}],
    )
