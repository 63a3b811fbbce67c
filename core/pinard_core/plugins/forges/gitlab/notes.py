"""What is written on merge requests and issues, and what GitLab's own notes tell."""

import re
from collections.abc import Iterable, Sequence

from pinard_core.model.issues import Comment, IssueHistory
from pinard_core.plugins.forges.gitlab import wire

_NAMES = r"@[\w.-]+(?:(?:, and |, | and )@[\w.-]+)*"
_ASSIGNMENT = re.compile(
    rf"(?:assigned to (?P<added>{_NAMES}))?(?:(?:^| and )unassigned (?P<gone>{_NAMES}))?"
)
# A note does not say whether its author is one, but access tokens' users are named alike.
_BOT = re.compile(r"(?:project|group)_\d+_bot(?:_\w+|\d*)|GitLabDuo")
_EDIT = re.compile(r"changed the description|(?:<\w+>)?changed title from .*", re.DOTALL)


def comments(discussions: Iterable[wire.Discussion], account: str) -> tuple[Comment, ...]:
    found = [
        _comment(note, account, discussion.id, discussion.notes[0].position)
        for discussion in discussions
        for note in discussion.notes
        if not note.system
    ]
    return tuple(sorted(found, key=lambda comment: int(comment.id)))


def unresolved(discussions: Iterable[wire.Discussion]) -> int:
    return sum(any(note.resolvable and not note.resolved for note in one.notes) for one in discussions)


def history(notes: Sequence[wire.Note], account: str) -> IssueHistory:
    # By id, because a note's date can be set by whoever posts it.
    notes = sorted(notes, key=lambda note: note.id)
    assigner, assigned_at = "", 0
    for note in notes:
        if note.system and (match := _ASSIGNMENT.fullmatch(note.body)):
            if _among(account, match["added"]):
                assigner, assigned_at = note.author, note.id
            elif _among(account, match["gone"]):
                assigner, assigned_at = "", 0
    edits = [note for note in notes if note.system and _EDIT.fullmatch(note.body)]
    return IssueHistory(
        assigner=assigner,
        editors=_authors(edits),
        later_editors=_authors(note for note in edits if note.id > assigned_at),
        comments=tuple(_comment(note, account, "", note.position) for note in notes if not note.system),
    )


def _comment(note: wire.Note, account: str, discussion: str, place: wire.Position) -> Comment:
    return note.as_comment(account).but(
        bot=note.author != account and bool(_BOT.fullmatch(note.author)),
        discussion=discussion,
        resolved=note.resolved,
        file=place.new_path or place.old_path,
        line=place.new_line or place.old_line,
    )


def _among(account: str, names: str | None) -> bool:
    return account in re.findall(r"@([\w.-]+)", names or "")


def _authors(notes: Iterable[wire.Note]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note.author for note in notes))
