"""Finding the parts of a Markdown text that every forge shows as code.

Forges extend Markdown in different ways. So only plainly written code counts, and all else is prose.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt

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
