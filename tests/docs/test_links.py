"""Every link between the pages, or from one into the tree, leads somewhere."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support.paths import CHECKOUT

_MARKDOWN = MarkdownIt().enable("table")


@cache
def _read(page):
    """A page's anchors, as GitHub makes them, and the targets of its links and pictures."""
    anchors, targets, seen = set(), [], Counter()
    tokens = _MARKDOWN.parse(page.read_text())
    for before, token in pairwise(tokens):
        parts = token.children or ()
        targets += [target for part in parts if (target := part.attrGet("href") or part.attrGet("src"))]
        if before.type == "heading_open":
            name = re.sub(r"[^\w -]", "", "".join(part.content for part in parts).lower()).replace(" ", "-")
            anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return anchors, targets


def _broken(page):
    for target in _read(page)[1]:
        link = urlsplit(target)
        if link.scheme:
            continue
        file = (page.parent / unquote(link.path)).resolve() if link.path else page
        if not file.exists() or (link.fragment and unquote(link.fragment) not in _read(file)[0]):
            yield target


def test_every_link_and_anchor_resolves():
    pages = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]
    assert [f"{page.name}: {target}" for page in pages for target in _broken(page)] == []


def test_the_readme_leads_to_every_page():
    linked = {urlsplit(target).path for target in _read(CHECKOUT / "README.md")[1]}
    assert {f"docs/{page.name}" for page in CHECKOUT.glob("docs/*.md")} - linked == set()


def test_a_broken_link_is_found(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# The `régisseur`'s turn\n\n[good](a.md#the-régisseurs-turn) [no\nfile](b.md) ![none](b.png)\n\n"
        "```sh\n# comment [not a link](c.md)\n```\n\n| a |\n|---|\n| [no heading](#comment) |\n"
    )
    assert list(_broken(page)) == ["b.md", "b.png", "#comment"]
