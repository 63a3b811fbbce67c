"""Names that enter subjects, paths and refs, and finding the one that a person meant."""

import difflib
import hashlib
import re
from collections.abc import Collection, Iterable

from pinard_core.model.errors import UsageError
from pinard_core.model.text import clip

# Two names and an id make a session's name, which must fit in the 100 characters behind a chat's button.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,35}")
# What git allows, less what could pass for an option or a refspec.
_BRANCH = re.compile(r"(?![-+/.]|.*(\.\.|//|/\.|@\{|\.lock(/|$)|[./]$))[^\x00-\x20\x7f~^:?*\[\\]{1,200}")
MODEL = r"(?a)\w[\w.:/@+=,\[\]-]{0,199}"
_MOST_LISTED = 8


def check_name(what: str, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"'{clip(name, 60)}' cannot name a {what}: use up to 36 letters, digits, '-' and '_', "
            "starting with a letter or digit."
        )
    return name


def check_branch(name: str) -> str:
    if not _BRANCH.fullmatch(name):
        raise UsageError(f"'{clip(name, 60)}' cannot name a branch.")
    return name


def is_sessions_branch(name: str) -> bool:
    """Whether Pinard named it: under any `branch_prefix`, it ends with a session's name."""
    return name.startswith("pinard/") or bool(re.search(r"\w--[\w-]+-[0-9a-f]{6}$", name))


def check_model(name: str) -> str:
    """Check a model's name. It may enter an agent's argv, where it must not pass for an option."""
    if name and not re.fullmatch(MODEL, name):
        raise UsageError(f"'{clip(name, 40)}' is not a model's name. Write it as the agent lists it.")
    return name


def slug(text: str) -> str:
    """A valid name that resembles the text."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-_")[:36] or digest(text, 8)


def digest(text: str, length: int = 32) -> str:
    """A stable stand-in for an id that is not fit for a subject or a file name."""
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def nearest(word: str, names: Iterable[str]) -> str | None:
    by_lower = {name.lower(): name for name in names}
    close = difflib.get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=0.5)
    return by_lower[close[0]] if close else None


def near_miss(word: str, names: Iterable[str]) -> str | None:
    """The name that the word may be a slip for. Unlike `nearest`, it must let ordinary words pass."""
    word = word.lower()[:100]
    slips = [name for name in names if _is_slip(word, name.lower())]
    return nearest(word, slips) or next(iter(slips), None)


def _is_slip(word: str, name: str) -> bool:
    # A short name scores low with one letter wrong, or two swapped.
    differing = sum(a != b for a, b in zip(word, name, strict=False))
    if len(word) == len(name) > 2 and (differing == 1 or (differing == 2 and sorted(word) == sorted(name))):
        return True
    cut_short = len(word) > 3 and name.startswith(word)
    return cut_short or difflib.SequenceMatcher(None, word, name).ratio() >= 0.75


def unknown(what: str, word: str, names: Collection[str]) -> UsageError:
    if close := nearest(word, names):
        hint = f"Did you mean '{close}'?"
    else:
        hint = f"Choose from: {_listed(names)}." if names else "There are none."
    return UsageError(f"There is no {what} '{clip(word, 80)}'. {hint}")


def pick(what: str, word: str, names: Collection[str]) -> str:
    """The name that the word spells, in any letter case."""
    if word in names:
        return word
    for name in names:
        if name.lower() == word.lower():
            return name
    raise unknown(what, word, names)


def containing(part: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if part and part.lower() in name.lower()]


def pick_by_part(what: str, part: str, live: Collection[str], ended: Collection[str] = ()) -> str:
    """The one name that contains the part. Live names come first, so history makes nothing ambiguous."""
    if part in live or part in ended:
        return part
    match containing(part, live) or containing(part, ended):
        case [name]:
            return name
        case []:
            raise _unknown_part(what, part, live or ended)
        case several:
            raise UsageError(f"'{part}' could be any of: {_listed(several)}. Type more of the name.")


def _unknown_part(what: str, part: str, names: Collection[str]) -> UsageError:
    # People type just the id at the end of a name, so a slip there is compared with the ids.
    by_id = {name.rpartition("-")[2]: name for name in names}
    if not nearest(part, names) and (close := nearest(part, by_id)):
        return UsageError(f"There is no {what} '{clip(part, 80)}'. Did you mean '{by_id[close]}'?")
    return unknown(what, part, names)


def _listed(names: Collection[str]) -> str:
    shown = sorted(names)[:_MOST_LISTED]
    return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")


def is_commit(name: str) -> bool:
    """Whether it is a commit's whole id, which no forge takes as a branch's name."""
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name))
