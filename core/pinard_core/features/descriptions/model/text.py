"""A merge request's title and description, and its merge commit's message. None quotes the task."""

import re

from pinard_core.features.descriptions.model.credits import authority
from pinard_core.model.forge import Approval, Proposal, WriteUp
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline

_TITLE_CHARACTERS = 200
# On GitLab and Gitea these make a draft, which never gets a merge card.
_DRAFT = re.compile(r"\A(?:\s*(?:(?:draft|wip):|\[(?:draft|wip)\]|\(draft\)))+", re.IGNORECASE)
_LINEAR_KEY = re.compile(r"/issue/([A-Z][A-Z0-9_]{0,20}-\d{1,10})(?:/|$)")
# Each match ends where an invisible character stops a forge or a tracker from acting on it.
_ORDERS = re.compile(
    r"""
      \b(?:clos|fix|resolv|implement|complet|reopen)(?:e|es|ed|s|ing)?[\s:*_]{1,20}(?:issues?\s{1,20})?
      (?=[\[<(*_]{0,3}(?:
          [\w./-]{0,200}[#!]\d
        | https?://\S{1,300}/(?:issues?|work_items|pulls?)/
        | (?!(?:UTF|SHA|ISO|RFC|CVE)-)(?-i:[A-Z][A-Z0-9_]{1,20})-\d
      ))
    | \[(?=(?:skip[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip|no\ ci)\])
    """,
    re.IGNORECASE | re.VERBOSE,
)


def without_orders(text: str) -> str:
    """Text that looks the same, but closes no issue and skips no pipeline."""
    return _ORDERS.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)


def current(session: Session) -> WriteUp | None:
    """The agent's write-up, unless the work that it describes has been merged."""
    write_up = session.write_up
    return write_up if write_up and write_up.merged in (None, len(session.merged_heads)) else None


def _title(session: Session) -> str:
    said = write_up.title if (write_up := current(session)) else session.work.subject
    title = without_orders(headline(_DRAFT.sub("", said), _TITLE_CHARACTERS)) or f"Changes of {session.id}"
    # Linear links a merge request to an issue by the key in its title.
    key = session.issue_apart and _LINEAR_KEY.search(session.issue_url)
    return f"{title} ({key[1]})" if key and key[1] not in title else title


def _origin(session: Session) -> str:
    return f"Asked for by {session.started_by}, in the Pinard session {session.id}."


def proposal(session: Session, default_branch: str) -> Proposal:
    # The summary is a reply, and a private session's replies are for those who may see it.
    summary = "" if session.private else session.summary
    account = without_orders(write_up.description if (write_up := current(session)) else summary)
    closes = f"Closes #{session.issue}" if session.issue and session.target == default_branch else ""
    if session.issue_apart:
        closes = f"For {session.issue_url}"
    return Proposal(
        branch=session.branch,
        target=session.target,
        title=_title(session),
        description="\n\n".join(filter(None, (account, _origin(session), closes))),
        account=account,
        head=session.work.head,
    )


def merge_message(session: Session, approval: Approval) -> str:
    """The merge commit's message. A squash keeps all but its first line."""
    seen, write_up = session.request.seen, current(session)
    paragraphs = (
        f"Merge {session.branch}: {without_orders(seen.title) or _title(session)}",
        # The local forge has no other place for the description.
        without_orders(write_up.description) if write_up and not seen.url else "",
        "\n".join((f"{_origin(session)} {authority(approval)}", *session.thread_lines)),
        # A forge may make its own account the author of a squash.
        f"Co-authored-by: {session.author}" if session.author and not session.adopted else "",
    )
    return "\n\n".join(filter(None, paragraphs))


def unwritten(session: Session) -> WriteUp | None:
    """The write-up that its open merge request has yet to get, once the turn that gave it has ended."""
    request, write_up = session.merge_request, current(session)
    if not (request and write_up) or write_up.merged is None or session.adopted or request.untracked:
        return None
    return write_up if request.seen.state == "open" and write_up.written != request.seen.number else None
