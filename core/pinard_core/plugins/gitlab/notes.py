"""What is written on merge requests and issues: reading people's notes, and making ours harmless."""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256

from pinard_core.model.issues import Comment, IssueHistory
from pinard_core.model.text import clip, printable
from pinard_core.plugins.gitlab import wire

_LONGEST_TITLE = 255
_LONGEST_TEXT = 100_000
# The Go tool's conductor shares the bot's account, and marks what is meant for the worker.
_CONDUCTOR = "<!-- pinard:conductor -->"
_KEY = re.compile(r"\s*<!-- pinard:key:\w+ -->")
_BREAK = "\N{ZERO WIDTH SPACE}"
# Code blocks get no exception: that would stake everything on reading Markdown exactly as GitLab does.
_LIVE = re.compile(
    r"""
      ^[ \t]*(?=/[a-z])                                           # a quick action
    | (?<![a-z0-9])(?:@|&\#0*64;|&\#x0*40;|&commat;)(?=\S)        # a mention, however it is spelled
    | <!--\s*(?=pinard:)                                          # one of our markers
    """,
    re.ASCII | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NAMES = r"@[\w.-]+(?:(?:, and |, | and )@[\w.-]+)*"
_ASSIGNMENT = re.compile(
    rf"(?:assigned to (?P<added>{_NAMES}))?(?:(?:^| and )unassigned (?P<gone>{_NAMES}))?"
)
_EDIT = re.compile(r"changed the description|(?:<\w+>)?changed title from .*", re.DOTALL)


def inert(text: str, length: int = _LONGEST_TEXT) -> str:
    """Looks the same, but runs no quick action and mentions nobody."""
    return clip(_LIVE.sub(rf"\g<0>{_BREAK}", printable(text)), length)


def title(text: str) -> str:
    return inert(" ".join(text.split()), _LONGEST_TITLE)


def keyed(text: str, key: str) -> str:
    return f"{inert(text)}\n\n{_marker(key)}"


def posted(notes: Iterable[wire.Note], key: str, account: str) -> bool:
    return any(note.author.username == account and _marker(key) in note.body for note in notes)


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
                assigner, assigned_at = note.author.username, note.id
            elif _among(account, match["gone"]):
                assigner, assigned_at = "", 0
    edits = [note for note in notes if note.system and _EDIT.fullmatch(note.body)]
    return IssueHistory(
        assigner=assigner,
        editors=_authors(edits),
        later_editors=_authors(note for note in edits if note.id > assigned_at),
        comments=tuple(_comment(note, account, "", note.position) for note in notes if not note.system),
    )


def _marker(key: str) -> str:
    return f"<!-- pinard:key:{sha256(key.encode()).hexdigest()[:24]} -->"


def _comment(note: wire.Note, account: str, discussion: str, place: wire.Position) -> Comment:
    return Comment(
        id=str(note.id),
        author=note.author.username,
        body=_KEY.sub("", note.body).replace(_CONDUCTOR, "").strip(),
        ours=note.author.username == account and _CONDUCTOR not in note.body,
        discussion=discussion,
        resolved=note.resolved,
        file=place.new_path or place.old_path,
        line=place.new_line or place.old_line,
    )


def _among(account: str, names: str | None) -> bool:
    return account in re.findall(r"@([\w.-]+)", names or "")


def _authors(notes: Iterable[wire.Note]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note.author.username for note in notes))
