"""Text as Slack's client sends and shows it."""

import re
from xml.sax.saxutils import escape, unescape

_LINK_OR_MENTION = re.compile(r"(<@[UW][A-Z0-9]+>|https?://[^\s<>`]*[^\s<>`.,;:!?)])")
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_PING = re.compile(r"<(!channel|!here|!everyone|!subteam\^\w+|@[UW][A-Z0-9]+)(?:\|[^>]*)?>")
_RICH = ("rich_text_section", "rich_text_preformatted", "rich_text_quote")
_LINES = ("plain_text", "mrkdwn", "markdown", *_RICH)


def typed(text):
    """What an app receives when a person types `text`, in which `<@U0LEAD>` stands for a mention."""
    parts = _LINK_OR_MENTION.split(text)
    return "".join(f"<{escape(p.strip('<>'))}>" if i % 2 else escape(p) for i, p in enumerate(parts))


def rich_text(*runs):
    elements = [{"type": "text", "text": run} if isinstance(run, str) else run for run in runs]
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def mirrored(raw_text):
    """The block in which Slack's client sends a person's words a second time."""
    pieces = enumerate(re.split(r"<([^<>]+)>", raw_text))
    return rich_text(*(_token(piece) if i % 2 else unescape(piece) for i, piece in pieces if piece))


def _token(target):
    return (
        {"type": "user", "user_id": target[1:]}
        if target[0] == "@"
        else {"type": "link", "url": unescape(target)}
    )


def nodes(tree):
    """Every object in some blocks, in reading order."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes(child)


def texts(blocks):
    return [node for node in nodes(blocks) if isinstance(node.get("text"), str)]


def shown(blocks):
    lines = (node for node in nodes(blocks) if node.get("type") in _LINES)
    return "\n".join(map(_shown, lines))


def _shown(node):
    if node["type"] == "markdown":
        # Markdown leaves entities alone inside code.
        return "".join(p if i % 2 else unescape(p) for i, p in enumerate(_CODE.split(node["text"])))
    if node["type"] in _RICH:
        return "".join(run.get("text") or run.get("url", "") for run in node["elements"])
    return unescape(node["text"])


def pings(blocks):
    marked_up = [node["text"] for node in texts(blocks) if node["type"] in ("mrkdwn", "markdown")]
    return {ping for text in marked_up for ping in _PING.findall(text)}
