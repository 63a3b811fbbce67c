"""The links to files in an agent's Markdown, which lead nowhere in chat."""

import re
from typing import NamedTuple
from urllib.parse import unquote

# Code is matched so that it is passed over. Each bound keeps a long answer's scan linear.
_CODE_OR_LINK = re.compile(
    r"(?s:```.*?(?:```|\Z))|`[^`\n]*`"
    r"|(?P<image>!)?(?<!\w)\[(?P<label>[^\[\]\n]{0,300})\]"
    r"\((?:<(?P<bracketed>[^<>\n]{1,1000})>|(?P<bare>(?:[^()\n\"]|\([^()\n]*\)){1,1000}?))"
    r"(?: \"[^\"\n]*\")?\)"
)
_LOCAL_SCHEME = re.compile(r"file://(localhost)?|sandbox:")
_ELSEWHERE = re.compile(r"#|//|www\.|[a-zA-Z][\w+-]+:")
_LINES = re.compile(r"(:\d+([:-]\d+)?|#L\d+\S*)$")


class Link(NamedTuple):
    path: str
    label: str = ""
    # It is to be shown in place.
    image: bool = False
    # Such as ":12". A link to some lines refers to code, and offers no file.
    lines: str = ""


def link_to(address: str, label: str = "", *, image: bool = False) -> Link | None:
    """The link, if the address is a file's."""
    local = _LOCAL_SCHEME.match(address := address.strip())
    path = address[local.end() :] if local else address
    lines = found[0] if (found := _LINES.search(path)) else ""
    path = unquote(path.removesuffix(lines))
    if _ELSEWHERE.match(path) or not re.search(r"[./]", path):
        return None
    return Link(path, label.strip("` "), image, lines)


def _link_in(match: re.Match[str]) -> Link | None:
    address = match["bracketed"] or match["bare"]
    return link_to(address, match["label"], image=bool(match["image"])) if address else None


def links_in(text: str) -> list[Link]:
    return [link for match in _CODE_OR_LINK.finditer(text) if (link := _link_in(match))]


def without_links(text: str, workspace: str) -> str:
    """The text with each link to a file as the file's name, counted from the workspace."""

    def named(match: re.Match[str]) -> str:
        if not (link := _link_in(match)):
            return match[0]
        name = link.path.removeprefix(f"{workspace}/") + link.lines
        return f"`{name}`" if link.label in link.path + link.lines else f"{link.label} (`{name}`)"

    return _CODE_OR_LINK.sub(named, text)
