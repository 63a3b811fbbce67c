"""Making what Pinard writes harmless, outside the parts that every forge shows as code, and knowing it again.

Forges extend Markdown in different ways. So only plainly written code counts, and all else is prose.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt

from pinard_core.model.text import clip, printable

_BLOCKS = MarkdownIt("commonmark").disable(["inline", "reference"])
_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
# Past this length a line is taken for prose, since unpaired backticks make the search slow.
_LONGEST_LINE = 5000
_LINK = re.compile(r"\]\([^\s()`<\0]*\)")
_FOLD = re.compile(r"</?details>|<summary>[^<>`]*</summary>")
# Each can swallow a later fence: front matter and fenced quotations, HTML, mathematics, definitions.
_ODD_TEXT = re.compile(r"\A\s*(?:---|\+\+\+|;;;)|^[ \t>]*>>>[ \t]*$", re.MULTILINE)
_ODD_BLOCK = re.compile(r"^[ \t>*+.)\d-]*(?:<[a-z/!?]|\$\$|\\\[|\[.{0,999}?\]:)", re.I | re.M | re.S)
# Each can swallow a backtick: a stray one, an escape, HTML, mathematics, a link, a bare address.
_ODD_PROSE = re.compile(r"`|\\\0|<\S|\$[^$\0]*\0[^$]*\$|\][(\[:]|\[\[|(?:://|www\.)\S{0,2000}\0", re.I)
_TABLE_RULE = re.compile(r"^[ \t>|:]*-[ \t>|:-]*$", re.MULTILINE)


_LONGEST_TITLE = 255
# GitHub takes 65,536 characters, and a marker must still fit.
_LONGEST_TEXT = 65_000
# The Go tool's conductor marks what is meant for the worker.
_CONDUCTOR = "<!-- pinard:conductor -->"
_KEY = re.compile(r"\s*<!-- pinard:key:\w+ -->")
# Only as the last line, so that a person who quotes Pinard is still heard.
_SIGNED = re.compile(r"^<!-- pinard:key:\w+ -->\s*\Z", re.MULTILINE)
# They bound Pinard's own block in a description that people edit too.
_START, _END = "<!-- pinard:record -->", "<!-- pinard:end -->"
# A marker whose partner was deleted bounds nothing, so people's text after it is safe.
_BLOCK = re.compile(rf"{_START}(?:(?!{_START}).)*?{_END}", re.DOTALL)
_QUICK_ACTION = re.compile(r"^(?=/[a-z_]+(?:\s|$))", re.IGNORECASE | re.MULTILINE)
_BREAK = "\N{ZERO WIDTH SPACE}"
_LIVE = re.compile(
    r"""
      ^[ \t]*(?=/[a-z])                                           # a quick action, or a bot's command
    | (?<![a-z0-9])(?:@|&\#0*64;|&\#x0*40;|&commat;)(?=\S)        # a mention, however it is spelled
    | (?P<marker><!--\s*)(?=pinard:)                              # one of our markers
    """,
    re.ASCII | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


class Code(NamedTuple):
    start: int
    end: int
    # Older GitLab servers find quick actions by patterns, which know only the simplest fences.
    hides_commands: bool


def code_in(text: str) -> Iterator[Code]:
    """The fenced blocks and code spans, in order, up to the first thing that forges may read differently."""
    if odd := _ODD_TEXT.search(text):
        text = text[: odd.start()]
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    simple = True
    for token in _BLOCKS.parse(text):
        if token.type not in ("fence", "inline", "html_block", "code_block") or not token.map:
            continue
        first, after = token.map
        block = lines[first:after]
        source = "\n".join(block)
        if token.type == "fence":
            if not _is_plain_fence(block, token.markup):
                return
            simple &= token.markup == "```" and source.count("`") == 6 and bool(token.content.strip())
            simple &= block[-1].endswith("`")
            yield Code(starts[first + 1], starts[after - 1], simple or not block[0].startswith(token.markup))
        elif _ODD_BLOCK.search(_FOLD.sub("", source)):
            return
        else:
            spans = _spans(block) if token.type == "inline" else []
            yield from (Code(starts[first] + start, starts[first] + end, True) for start, end in spans)
            simple &= source.count("`") == 2 * len(spans) and "<" not in source


def _is_plain_fence(block: Sequence[str], fence: str) -> bool:
    """It is closed, every line keeps its margin, and no other line could be taken for its end."""
    margin = re.sub(r"[^>\s]", " ", block[0].partition(fence)[0])
    inner = [line for line in block[1:-1] if line.strip(" >")]
    return (
        len(block) > 1
        and block[-1].rstrip(" ") == margin + fence
        and all(line.startswith(margin) and not line.lstrip(" \t>").startswith(fence) for line in inner)
    )


def _spans(paragraph: Sequence[str]) -> list[tuple[int, int]]:
    """Those that keep to one line. One doubtful backtick puts the whole paragraph in doubt."""
    source = "\n".join(paragraph)
    if max(map(len, paragraph)) > _LONGEST_LINE:
        return []
    found = list(_SPAN.finditer(source))
    # A table is cut into cells before its code is looked for.
    cut = _TABLE_RULE.search(source) and any("|" in span[0] for span in found)
    odd = _ODD_PROSE.search(_LINK.sub(" ", _SPAN.sub("\0", source)))
    return [] if cut or odd else [span.span() for span in found]


def inert(text: str) -> str:
    """Markdown that looks the same, but runs no quick action and mentions nobody. Code is left as it is."""
    text = printable(text)
    if len(text) > _LONGEST_TEXT or not _LIVE.search(text):
        return inert_plain(text)
    code = list(code_in(text))

    def broken(live: re.Match[str]) -> str:
        before = bisect_right(code, live.start(), key=lambda one: one.start)
        inside = before and live.start() < code[before - 1].end
        harmless = inside and not live["marker"] and (live[0] or code[before - 1].hides_commands)
        return live[0] if harmless else live[0] + _BREAK

    whole = _LIVE.sub(broken, text)
    # A cut could take the end off a fence.
    return whole if len(whole) <= _LONGEST_TEXT else inert_plain(text)


def inert_plain(text: str, length: int = _LONGEST_TEXT) -> str:
    """The same with no exception for code: for a commit message, or a part of someone else's text."""
    return clip(_LIVE.sub(rf"\g<0>{_BREAK}", printable(text)), length)


def title_line(text: str) -> str:
    return inert_plain(" ".join(text.split()), _LONGEST_TITLE)


def marker(key: str) -> str:
    return f"<!-- pinard:key:{sha256(key.encode()).hexdigest()[:24]} -->"


def keyed(text: str, key: str) -> str:
    return f"{inert(text)}\n\n{marker(key)}"


def unmarked(body: str) -> str:
    return _KEY.sub("", body).replace(_CONDUCTOR, "").strip()


def ours(author: str, body: str, account: str) -> bool:
    """Whether Pinard wrote it. The account may be a person's own, and anyone can copy a marker."""
    return author == account and bool(_SIGNED.search(body))


def with_block(description: str, text: str) -> str:
    """Put the text in Pinard's block of the description, and keep all the rest."""
    block = f"{_START}\n\n{inert_plain(text)}\n\n{_END}" if text else ""
    if _BLOCK.search(description):
        return _BLOCK.sub(lambda _: block, description, count=1)
    return "\n\n".join(filter(None, (description, block)))


def without_quick_actions(description: str) -> str:
    """Defuse quick actions. Saving someone's `/merge` again would run it with Pinard's rights."""
    return _QUICK_ACTION.sub(_BREAK, description)
