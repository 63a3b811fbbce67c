"""Changing the agent's title and text on a merge request, but never what a person has written there.

A comment after the agent's text holds a digest of it and of the title, so the forge's copy shows any edit.
"""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from pinard_core.model.forge import Proposal
from pinard_core.model.names import digest
from pinard_core.model.text import quoted
from pinard_core.plugins.forges.common.text import inert, title_line

_MARK = re.compile(r"<!-- pinard:written:(?P<title>\w+):(?P<account>\w+) -->")
_BLOCKS = MarkdownIt("commonmark").disable(["inline", "reference"])


class Wording(NamedTuple):
    title: str
    description: str


def first_wording(proposal: Proposal) -> Wording:
    title = title_line(proposal.title)
    if proposal.account is None:
        return Wording(title, inert(proposal.description))
    account, rest = _account(proposal), proposal.description.removeprefix(proposal.account).strip()
    return Wording(title, f"{_lead(account)}{_mark(_digest(title), _digest(account))}\n\n{inert(rest)}")


def reworded(now: Wording, proposal: Proposal) -> tuple[Wording, tuple[str, ...]]:
    """The wording with the proposal's title and account, and the names of those that a person's edit kept."""
    if not (mark := _MARK.search(now.description)):
        return now, ("title", "description")
    title, lead, rest = now.title, now.description[: mark.start()], now.description[mark.end() :]
    title_mark, account_mark, kept = mark["title"], mark["account"], []
    new_title, account = title_line(proposal.title), _account(proposal)
    if _digest(new_title) != title_mark:
        if _digest(title) in (title_mark, _digest(new_title)):
            title, title_mark = new_title, _digest(new_title)
        else:
            kept.append("title")
    if _digest(account) != account_mark:
        if _digest(lead) == account_mark:
            lead, account_mark = _lead(account), _digest(account)
        else:
            kept.append("description")
    return Wording(title, lead + _mark(title_mark, account_mark) + rest), tuple(kept)


def _account(proposal: Proposal) -> str:
    """The agent's text. A fence or a comment left open would swallow Pinard's lines, so that is quoted."""
    text = proposal.account or ""
    swallows = _BLOCKS.parse(f"{text}\n\n***")[-1].type != "hr"
    return inert(quoted(text) if swallows else text)


def _lead(account: str) -> str:
    return f"{account}\n\n" if account else ""


def _mark(title: str, account: str) -> str:
    return f"<!-- pinard:written:{title}:{account} -->"


def _digest(text: str) -> str:
    """The same after a browser's form has changed line endings, or Pinard has defused a quick action."""
    return digest(" ".join(text.replace("\N{ZERO WIDTH SPACE}", "").split()), 12)
