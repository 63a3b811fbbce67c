"""Finding the session that a person means, by a part of its name or by words of its title."""

import re
from collections.abc import Mapping

from pinard_core.model.errors import UsageError
from pinard_core.model.names import containing, pick_by_part
from pinard_core.model.sessions import Session, names_conductor
from pinard_core.model.text import clip, first_few

# By name. None stands for a record that has not been read, and so answers only to its name.
Sessions = Mapping[str, Session | None]

_MOST_LISTED = 8
# With both a digit and a letter, or six digits: "404" and "add" are words.
_ID = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{2,6}|\d{6}|\w[\w-]*--[\w-]+", re.IGNORECASE)


def looks_like_id(word: str) -> bool:
    """Whether it can only be meant as a session's name, or as the id that ends one."""
    return bool(_ID.fullmatch(word))


def sessions_matching(part: str, sessions: Sessions) -> list[str]:
    """The names that contain the part or, failing that, those whose titles have all its words.

    A conductor answers only to its whole name, so it hides no other.
    """
    if part in sessions:
        return [part]
    workers = {name: session for name, session in sessions.items() if not names_conductor(name)}
    words = _words(part)
    if (by_name := containing(part, workers)) or looks_like_id(part) or not words:
        return by_name
    return [name for name, session in workers.items() if session and words <= _words(session.title)]


def pick_session(part: str, live: Sessions, ended: Sessions) -> str:
    """The one session that matches. Live ones come first, so history makes nothing ambiguous."""
    if part in ended:
        return part
    match sessions_matching(part, live) or sessions_matching(part, ended):
        case [name]:
            return name
        case []:
            # It fails, and says which name may have been meant.
            return pick_by_part(
                "session", part, [name for name in live or ended if not names_conductor(name)]
            )
        case several:
            listed = [_described(name, live.get(name) or ended.get(name)) for name in sorted(several)]
            raise UsageError(
                f"'{clip(part, 80)}' could be any of: {', '.join(first_few(listed, _MOST_LISTED))}. "
                "Type more of the name or the title."
            )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _described(name: str, session: Session | None) -> str:
    return f"{name} ({session.title})" if session and not session.private else name
