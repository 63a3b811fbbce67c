"""Delivering a cuvée: which project it is in, what it holds, and what its merge request says."""

from collections.abc import Collection, Sequence

from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.forge import Proposal, Snapshot
from pinard_core.model.names import pick
from pinard_core.model.parcelles import Row
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural

_MOST_LISTED = 100


def project(row: Row, word: str, vignes: Collection[str], sessions: Sequence[Session]) -> str:
    """The project whose cuvée is meant. A parcelle may span projects, with a branch of that name in each."""
    if word:
        return pick("project", word, vignes)
    names = [vigne for vigne in vignes if gathered(sessions, vigne, row.target)]
    names = names or ([pick("project", row.project, vignes)] if row.project else list(vignes))
    if len(names) != 1:
        raise UsageError(f"Which project: {', '.join(names)}? Type: parcelle deliver {row.name} PROJECT")
    return names[0]


def gathered(sessions: Sequence[Session], vigne: str, cuvee: str) -> list[Session]:
    """The sessions that were merged into the cuvée since it was last delivered, oldest first."""
    merged = sorted((s for s in sessions if s.vigne == vigne and s.merged), key=lambda s: s.since)
    start = max((n + 1 for n, session in enumerate(merged) if session.branch == cuvee), default=0)
    return [session for session in merged[start:] if session.target == cuvee]


def proposal(keeper: Session, cuvee: str, default_branch: str, sessions: Sequence[Session]) -> Proposal:
    """The cuvée's merge request. `keeper` is the session that will look after it."""
    held = gathered(sessions, keeper.vigne, cuvee)
    lines = [f"- {s.work_title} ({s.id})" for s in held[:_MOST_LISTED]]
    if more := len(held) - len(lines):
        lines.append(f"- And {more} more.")
    # Forges close an issue only when its work reaches the default branch, which is now.
    closes = dict.fromkeys(f"Closes #{s.issue}" for s in held if s.issue and not s.issue_apart)
    origin = f"Asked for by {keeper.started_by}, for the workstream {keeper.parcelle}."
    description = "\n\n".join(filter(None, ("\n".join(lines), origin, "\n".join(closes))))
    return Proposal(branch=cuvee, target=default_branch, title=keeper.title, description=description)


def require_news(seen: Snapshot) -> None:
    if seen.state != "open":
        raise Refused(f"{seen.branch} has nothing that {seen.target} lacks, so there is nothing to deliver.")


def stragglers(sessions: Sequence[Session], vigne: str, cuvee: str) -> str:
    """A warning that some sessions' work is not in the cuvée yet, or ""."""
    live = (s for s in sessions if s.post == "worker" and not (s.ended or s.ending or s.merged))
    count = sum((s.vigne, s.target) == (vigne, cuvee) for s in live)
    return f"Not in it yet: the work of {plural(count, 'session')}." if count else ""
