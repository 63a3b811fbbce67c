"""What a failure's log says, less all that differs between two runs of the same failure."""

import re

from pinard_core.model.names import digest

# A tool may fail in words that `_TROUBLE` lacks, so the end of the log always counts.
_LAST_LINES = 10
_LONGEST_LINE = 500
_TROUBLE = re.compile(r"fail|error|exception|panic|fatal|assert|\bnot ok\b|^E\s|[✗✕✖]", re.IGNORECASE)
# Each session adds tests of its own, which pass.
_PASSING = re.compile(
    r"^(ok|PASS|--- PASS:|=== RUN|[✓✔])\s|\sPASSED\b|\.\.\. ok$|^\S*\s*[.sxFE]+\s+\[ *\d+%\]$"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_VARYING = re.compile(
    r"""
    \d{4}-\d\d-\d\d[T\ ][\d:.,]+Z?                    # a time
    | \b(?:pinard|refs)/\S+                           # a branch
    | (?<![\w.])(?:[A-Z]:)?[/\\](?:[^\s/\\]+[/\\])+   # the folders of an absolute path
    | \b[\w.-]+--[\w.-]+-[0-9a-f]{6}\b                # a session
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | \b(?:0x[0-9a-f]+|[0-9a-f]{7,}|tmp\w{6,})\b
    | \b\d[\d.,:hm]*(?:[nµm]?s)?\b                    # a count or a duration, but no part of a name
    | [=_-]{3,}                                       # a rule, whose length follows its caption's
    """,
    re.VERBOSE,
)
_PLURAL = re.compile(r"(?<=# )(\w+)s\b")


def fingerprint(log: str) -> str:
    """Empty for a log that says nothing. The order of lines is left out, as tests may run in any."""
    lines = [line.strip()[:_LONGEST_LINE] for line in _COLOUR.sub("", log).splitlines()]
    lines = [line for line in lines if line and not _PASSING.search(line)]
    telling = {*filter(_TROUBLE.search, lines), *lines[-_LAST_LINES:]}
    return digest("\n".join(sorted(set(map(_steady, telling))))) if telling else ""


def _steady(line: str) -> str:
    return _PLURAL.sub(r"\1", " ".join(_VARYING.sub("#", line).split()))
