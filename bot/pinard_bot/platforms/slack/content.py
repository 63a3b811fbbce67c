"""What a person sees in a Slack message: its words, blocks, attachments and files.

All of it is written in Slack's own markup, so that one later pass undoes escapes and fills in names.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from xml.sax.saxutils import escape, unescape

from pinard_bot.platforms.slack.api import Json

# Where blocks and their elements keep what they show, in reading order. This reads kinds yet to come, too.
_SHOWING = (
    *("title", "rich_text_title", "subtitle", "label", "text", "description", "body", "subtext", "fields"),
    *("details", "output", "elements", "child_blocks", "tasks", "rows", "items", "block", "element"),
    *("placeholder", "hero_image", "accessory", "actions", "hint"),
)
_BLANK = ("", "rich_text", "divider", "context_actions", "overflow")
_NO_FALLBACK = "[no preview available]"
_FILES_OF_NO_BYTES = {"quip": "canvas", "canvas": "canvas", "list": "list"}


@dataclass
class Content:
    text: str = ""
    material: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    files: list[Json] = field(default_factory=list)


def is_from_bot(message: Json) -> bool:
    return bool(message.get("bot_id")) or message.get("user", "USLACKBOT") == "USLACKBOT"


def content_of(message: Json) -> Content:
    content = Content(files=list(message.get("files", ())))
    reader, blocks = _Reader(content), message.get("blocks") or []
    typed = [block for block in blocks if block.get("type") == "rich_text"]
    others = [block for block in blocks if block.get("type") != "rich_text"]
    text = message.get("text") or ""
    if not is_from_bot(message):
        # A person's rich text only repeats their `text`.
        content.text, shown = text or reader.lines(typed), reader.lines(others)
    elif others:
        # Beside blocks, a bot's `text` shows only in notifications, so nobody who accepts it has read that.
        shown = reader.lines(blocks)
        content.text = "" if shown else text
    else:
        content.text, shown = reader.lines(typed) or text, ""
    content.material = list(filter(None, (shown, *map(reader.attachment, message.get("attachments", ())))))
    return content


def why_left_out(file: Json) -> str:
    """What to call a file that cannot be downloaded. Empty if it can."""
    name = file.get("title") or file.get("name")
    if file.get("mode") == "tombstone":
        return "a deleted file"
    if kind := _FILES_OF_NO_BYTES.get(file.get("filetype", "")):
        return f"the {kind} {name}"
    if file.get("is_external"):
        return f"{name}, which is kept outside Slack ({file.get('url_private', 'no address')})"
    if not file.get("url_private"):
        return f"{name or 'a file'} that Slack would not give to Pinard"
    return ""


class _Reader:
    """Writes out blocks and attachments, and notes in `content` the files and what text cannot hold."""

    def __init__(self, content: Content) -> None:
        self._content = content

    def lines(self, nodes: Iterable[Any], between: str = "\n") -> str:
        return between.join(filter(None, map(self._node, nodes)))

    def attachment(self, attachment: Json) -> str:
        get = attachment.get
        self._content.files += get("files", ())
        if get("is_share") or get("is_msg_unfurl"):
            return self._forward(attachment)
        fields = (": ".join(filter(None, (f.get("title"), _value(f)))) for f in get("fields") or ())
        pieces = (
            get("pretext"),
            get("author_name"),
            _linked(get("title", ""), get("title_link", "")),
            get("text"),
            *fields,
            self.lines(get("blocks") or ()),
            get("image_url") and self._picture("an image", "", attachment["image_url"]),
            self.lines(get("actions") or (), " "),
            get("footer"),
        )
        body = "\n".join(filter(None, pieces)) or get("fallback", "").replace(_NO_FALLBACK, "")
        if address := get("from_url") or get("original_url") or get("app_unfurl_url"):
            return f"Preview of {escape(address)}:\n{_quoted(body)}" if body else ""
        return body

    def _forward(self, attachment: Json) -> str:
        get = attachment.get
        blocks = [b for each in get("message_blocks", ()) for b in each.get("message", {}).get("blocks", ())]
        inner = map(self.attachment, get("attachments", ()))
        words = self.lines(blocks or get("blocks") or ()) or get("text")
        author = get("author_name") or (f"<@{attachment['author_id']}>" if get("author_id") else "someone")
        kind = "Forwarded" if get("is_share") else "Linked"
        heading = _linked(f"{kind} message from {author}", get("from_url", ""))
        names = ", ".join(escape(file.get("name") or "a file") for file in get("files", ()))
        if not (body := "\n".join(filter(None, (words, *inner, names and f"Attached: {names}")))):
            self._content.left_out.append(f"a {kind.lower()} message whose words Slack did not give")
        return f"{heading}:\n{_quoted(body)}" if body else heading

    def _node(self, node: Any) -> str:
        if isinstance(node, list):
            return self.lines(node)
        if not isinstance(node, dict):
            return _literal(node) if isinstance(node, str) else ""
        get = node.get
        match kind := get("type", ""):
            case "mrkdwn":
                return str(get("text", ""))
            case "plain_text" | "markdown":
                return _literal(get("text", ""))
            case "raw_text" | "raw_number":
                return escape(_value(node) if get("text") is None else str(node["text"]))
            case "rich_text_section":
                return _runs(node).removesuffix("\n")
            case "rich_text_quote":
                return _quoted(_runs(node))
            case "rich_text_preformatted":
                return f"```\n{_runs(node)}\n```"
            case "rich_text_list":
                return self._list(node)
            case "table" | "data_table":
                return self._table(node)
            case "context":
                return self.lines((e for e in get("elements", ()) if e.get("type") != "image"), " ")
            case "actions":
                return self.lines(get("elements", ()), " ")
            case "button" | "workflow_button":
                return f"[Button: {_linked(self._node(get('text')), get('url', ''))}]"
            case "image":
                address = get("image_url") or get("slack_file", {}).get("url", "")
                return self._picture("an image", self._node(get("title") or get("alt_text")), address)
            case "checkboxes" | "radio_buttons":
                chosen = get("initial_options") or [get("initial_option")]
                return "\n".join(
                    f"[{'x' if o in chosen else ' '}] {self._node(o)}" for o in get("options", ())
                )
            case "data_visualization":
                return self._picture("a chart", self._node(get("title")), "")
            case "video":
                address = get("title_url") or get("video_url", "")
                return self._picture("a video", self._node(get("title")), address)
        shown = self.lines(get(key) for key in _SHOWING)
        if not shown and kind not in _BLANK:
            self._content.left_out.append(f"a Slack {kind.replace('_', ' ')} element")
        return shown

    def _list(self, node: Json) -> str:
        indent, ordered = "    " * node.get("indent", 0), node.get("style") == "ordered"
        items = enumerate(node.get("elements", ()), node.get("offset", 0) + 1)
        return "\n".join(f"{indent}{f'{n}.' if ordered else '•'} {self._node(item)}" for n, item in items)

    def _table(self, node: Json) -> str:
        rows = (" | ".join(map(self._cell, row)) for row in node.get("rows", ()))
        heading = f"Table: {self._node(node.get('caption'))}".rstrip()
        return "\n".join((heading, *(f"| {row} |" for row in rows)))

    def _cell(self, cell: Any) -> str:
        return self._node(cell).replace("|", "\\|").replace("\n", " ")

    def _picture(self, what: str, caption: str, address: str) -> str:
        self._content.left_out.append(what)
        return f"[{what.split()[-1].title()}: {_linked(caption, address)}]"


def _runs(node: Json) -> str:
    return "".join(map(_run, node.get("elements", ())))


def _run(run: Json) -> str:
    """One piece of a line of rich text. Of its styles, only those that change the meaning are kept."""
    get = run.get
    match get("type"):
        case "user" | "channel" | "usergroup" as kind:
            opening = {"user": "@", "channel": "#", "usergroup": "!"}[kind]
            return f"<{opening}{get(f'{kind}_id')}>"
        case "broadcast":
            return f"@{get('range')}"
        case "emoji":
            return f":{get('name')}:"
    text = _linked(escape(get("text") or get("label") or get("fallback") or _value(run)), get("url", ""))
    if not text and get("type") != "text":
        return f"[a Slack {get('type', '').replace('_', ' ')}]"
    style = get("style") or {}
    return f"`{text}`" if style.get("code") else f"~{text}~" if style.get("strike") else text


def _value(node: Json) -> str:
    return "" if node.get("value") is None else str(node["value"])


def _linked(text: str, address: str) -> str:
    address = _literal(address or "")
    return f"{text} ({address})" if text and address and text != address else text or address


def _literal(text: str) -> str:
    """Text in which Slack reads escapes, but no tokens."""
    return escape(unescape(text))


def _quoted(text: str) -> str:
    return "&gt; " + text.replace("\n", "\n&gt; ")
