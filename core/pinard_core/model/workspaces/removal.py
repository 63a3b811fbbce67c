"""Where a removed workspace's work is kept, and the words that tell people so."""

from collections.abc import Iterable

from pinard_core.model.limits import MB
from pinard_core.model.record import Record
from pinard_core.model.text import clip

# For a workspace's ignored files, and again for its nested repositories.
MOST_BYTES = 1024 * MB
MOST_FILES = 100_000
_NAMED = 5

# Each is followed by a session's name.
SAVED = "refs/pinard/saved"
# In place of SAVED, where all that is left is ignored files, or drafts of commits that were merged.
EXPIRING = "refs/pinard/expiring"
# What the present workspace was restored from.
EARLIER = "refs/pinard/earlier"
# A separate repository's other branches, and its other refs, such as tags and its stash.
KEPT = "refs/pinard/kept"
OTHER_REFS = "refs/pinard/refs"


class Removed(Record):
    """What came of removing a workspace."""

    ref: str = ""
    # For people, where `saved_at` would not say it all.
    words: str = ""


def saved_at(ref: str) -> str:
    return f"Its work is saved at {ref}." if ref else ""


def some_of(names: Iterable[str]) -> str:
    """The first few paths, as text that can be shown."""
    listed = list(dict.fromkeys(names))
    shown = (name.encode(errors="surrogateescape").decode(errors="replace") for name in listed[:_NAMED])
    text = ", ".join(clip(name if name.isprintable() else repr(name), 100) for name in shown)
    return f"{text} and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else text


def over_limit(what: str, sizes: dict[str, int]) -> str:
    """Why these files cannot be saved, or "". It names the largest top folders."""
    if sum(sizes.values()) <= MOST_BYTES and len(sizes) <= MOST_FILES:
        return ""
    tops: dict[str, int] = {}
    for name, size in sizes.items():
        top = name.partition("/")[0]
        tops[top] = tops.get(top, 0) + size
    return (
        f"Its {what} ({some_of(sorted(tops, key=tops.__getitem__, reverse=True))}) come to "
        f"{sum(sizes.values()) // MB:,} MB in {len(sizes):,} files, and Pinard saves at most "
        f"{MOST_BYTES // MB:,} MB in {MOST_FILES:,}."
    )
