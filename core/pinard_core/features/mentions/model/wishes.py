"""What a comment asks of Pinard. Only a mention in its author's own prose counts."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_QUOTE = re.compile(r"[\s*+.)\d-]*>")
_HIDDEN = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|<!--.*?-->|<code>.*?</code>")
_REVIEW = re.compile(
    r"\W*(?:(?:hi|hey|please|pls|(?:can|could|would) you)\W+)*(?:re-?)?review"
    r"(?:\W+(?:this|it|the|my|pr|mr|(?:pull|merge) request|changes?|again|please|pls|thanks|thank you))*\W*",
    re.IGNORECASE,
)
_COURTESY = re.compile(r"(?:\W|\b(?:thanks?|you|thx|cheers|cc|fyi|ok|lgtm|great|nice)\b)++", re.IGNORECASE)


class Wish(NamedTuple):
    review: bool
    # The author's own words, code included, less a mention that begins them. With `review`, all the others.
    words: str
    # The lines that they quote.
    quote: str


def wish_in(body: str, account: str) -> Wish | None:
    """None if it does not mention that account, or only thanks it."""
    # People leave out the suffix of an App's name.
    name = account.removesuffix("[bot]")
    if not name or f"@{name.lower()}" not in body.lower():
        return None
    mention = re.compile(rf"(?<![\w/@\\])@{re.escape(name)}(?:\[bot\])?(?![\w/-]|\.\w)", re.IGNORECASE)
    lines = list(_lines(body))
    calls = [line for kind, line in lines if kind == "prose" and mention.search(_HIDDEN.sub(" ", line))]
    if not calls:
        return None
    reviews = [line for line in calls if _REVIEW.fullmatch(mention.sub(" ", line))]
    words = "\n".join(line for kind, line in lines if kind != "quote" and line not in reviews).strip()
    words = re.sub(rf"\A[*_]*{mention.pattern}[*_]*[,:]?\s*(?:[-–—]\s)?", "", words, flags=re.IGNORECASE)
    if not reviews and words and _COURTESY.fullmatch(mention.sub(" ", words)):
        return None
    review = bool(reviews or _REVIEW.fullmatch(words))
    quote = "\n".join(line for kind, line in lines if kind == "quote")
    return Wish(review, "" if _REVIEW.fullmatch(words) else words, quote)


def _lines(body: str) -> Iterator[tuple[Literal["prose", "code", "quote"], str]]:
    # A daemon that is never mentioned need not load it.
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", body)
    code, quotes = set[int](), set[int]()
    for token in MarkdownIt("commonmark").disable("inline").parse(body):
        if token.map and token.type in ("fence", "code_block", "html_block"):
            code.update(range(*token.map))
        elif token.map and token.type == "blockquote_open":
            quotes.update(range(*token.map))
    fenced = False
    for number, line in enumerate(lines):
        # GitLab also quotes all that lies between two such lines.
        fence = line.strip() == ">>>" and number in quotes
        fenced ^= fence
        # Markdown takes the line after a quote for part of it, but people type their answer there.
        if fenced or (number in quotes and _QUOTE.match(line)):
            yield "quote", line
        else:
            yield "code" if number in code else "prose", line
