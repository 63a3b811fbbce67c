"""Linear's records in Pinard's words, and the other way round."""

import re
from collections.abc import Sequence
from hashlib import sha256
from uuid import UUID

from pinard_core.model.issues import Comment, Issue, IssueHistory, Stage
from pinard_core.plugins.forges.common import text
from pinard_core.plugins.forges.linear import wire

CLOSED = ("completed", "canceled", "duplicate")

# No e-mail address, so no person's account can match it.
_NOBODY = "someone with no Linear account"
# The end of the id of each comment of ours. Linear's Markdown has no hidden text to hold a marker.
_OURS = "70696e61"
_PROFILE = re.compile(r"(linear\.app/[^\s/]+/pro)(?=files/)", re.IGNORECASE)


def number_in(word: str, team: str, workspace: str) -> int | None:
    """Read the number from an issue's key or address. With no `workspace`, an address may be of any."""
    key = rf"{re.escape(team)}-([0-9]{{1,10}})"
    address = rf"https?://linear\.app/{re.escape(workspace) or '[^/]+'}/issue/{key}(?:[/?#].*)?"
    match = re.fullmatch(f"{key}|{address}", word.strip(), re.IGNORECASE)
    return int(match[1] or match[2]) if match else None


def issue(found: wire.Issue) -> Issue:
    ends = (comment.id for comment in (*found.first_comment.nodes, *found.last_comment.nodes))
    return Issue(
        number=found.number,
        key=found.identifier,
        title=found.title,
        description=found.description,
        # Without the title's words at its end, which would change with the title.
        url=re.sub(rf"(/issue/{re.escape(found.identifier)})/.*", r"\1", found.url),
        author=_person(found.creator),
        labels=tuple(label.name for label in found.labels.nodes),
        open=is_open(found),
        version="/".join((found.updated_at, *ends)),
    )


def is_open(found: wire.Issue) -> bool:
    return not (found.state.type in CLOSED or found.archived_at or found.trashed)


def history(
    changes: Sequence[wire.Change], comments: Sequence[wire.Comment], me: wire.Viewer
) -> IssueHistory:
    assignments = (change for change in changes if change.to_assignee_id == me.id)
    assigned = max(assignments, key=lambda change: change.created_at, default=None)
    later = [change for change in changes if not assigned or change.updated_at >= assigned.created_at]
    return IssueHistory(
        assigner=assigned.actor.email if assigned and assigned.actor else "",
        editors=_editors(changes),
        later_editors=_editors(later),
        comments=tuple(_comment(one, me) for one in sorted(comments, key=lambda one: one.created_at)),
    )


def comment_id(issue_id: str, key: str) -> str:
    """Derive a comment's id from its key. Linear lets the author choose the id, and takes none twice."""
    return str(UUID(sha256(f"{issue_id} {key}".encode()).hexdigest()[:24] + _OURS, version=4))


def inert(words: str) -> str:
    """Make text harmless on Linear, which also takes the address of a profile for a mention."""
    return _PROFILE.sub("\\1\N{ZERO WIDTH SPACE}", text.inert(words))


def next_state(found: wire.Issue, states: Sequence[wire.State], stage: Stage) -> wire.State | None:
    """Choose the state for that stage, or None if the issue is that far already: it never moves back."""
    if not is_open(found):
        return None
    kind = "completed" if stage == "done" else "started"
    fitting = sorted((state for state in states if state.type == kind), key=lambda state: state.position)
    if stage == "in_review":
        fitting = [state for state in fitting if "review" in state.name.lower()] or fitting
    if not fitting or (found.state.type == kind and found.state.position >= fitting[0].position):
        return None
    return fitting[0]


def _person(user: wire.User | None) -> str:
    """Anyone can change their name and display name, but not to an address that they do not own."""
    return user.email if user else _NOBODY


def _editors(changes: Sequence[wire.Change]) -> tuple[str, ...]:
    edits = (one for one in changes if one.to_title or one.updated_description or one.description_updated_by)
    return tuple(
        dict.fromkeys(_person(user) for edit in edits for user in (edit.actor, *edit.description_updated_by))
    )


def _comment(found: wire.Comment, me: wire.Viewer) -> Comment:
    author = _person(found.user)
    # A mention may come as the address of the profile, bare or as a link.
    profile = re.escape(me.url)
    mention = rf"\[[^\]]*\]\(<?{profile}>?\)|{profile}(?![.-]*\w)"
    return Comment(
        id=found.id,
        author=author,
        body=re.sub(mention, lambda _: f"@{me.display_name}", found.body),
        ours=author == me.email and found.id.endswith(_OURS),
        bot=not (found.user or found.external_user),
    )
