"""Patterns for a repository's paths. Where one could be read two ways, it takes in more."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def checked(pattern: str) -> str:
    pattern = pattern.strip()
    if not pattern.strip("./") or pattern.startswith("!") or set(pattern) & set("\\{,"):
        raise ValueError("Write one path or pattern, such as db/ or *.sql, with no !, comma, { or backslash")
    return pattern


def matches(pattern: str, path: str) -> bool:
    """At any depth, unless it starts with / or ./. A folder takes in all that it holds."""
    stem = pattern.lower().removeprefix("./").strip("/").replace("**/", "*")
    start = "/" if pattern.startswith(("/", "./")) else "*/"
    # As typed too: a folder may really be called [id].
    return any(fnmatchcase(f"/{path.lower()}/", f"{start}{s}/*") for s in {stem, stem.replace("[", "[[]")})


def matching(patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    return [path for path in paths if any(matches(pattern, path) for pattern in patterns)]
