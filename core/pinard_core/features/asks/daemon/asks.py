"""Opening asks, answering the agent that waits on one, and closing those that events have overtaken."""

import secrets
from collections.abc import Callable

from pinard_core.features.asks.model.reminders import Audience, opened
from pinard_core.features.merges.model.merge_state import shown
from pinard_core.features.pushes.model.secrets import commits_of
from pinard_core.features.schedules.model import at_work
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Part
from pinard_core.model.messages import Control
from pinard_core.model.names import digest
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Origin, Session, State
from pinard_core.store.change import Change


def open_ask(
    change: Change,
    session: Session | None,
    kind: str,
    title: str,
    parts: tuple[Part, ...],
    origin: Origin | None = None,
    **about: str,
) -> Ask:
    """An ask with no session gives its `vigne` among the things that it is about."""
    while change.get(Ask, id := secrets.token_hex(4)):
        pass
    ask = Ask(
        id=id,
        kind=kind,
        session=session.id if session else "",
        vigne=session.vigne if session else about.get("vigne", ""),
        origin=origin,
        title=title,
        parts=parts,
        about=about,
        created_at=change.now,
    )
    # In the same write, so that no surface can post the card without its mentions.
    change.save(ask := opened(ask, _audience(change, ask, session)))
    return ask


def is_asked(change: Change, session: Session, kind: str) -> bool:
    return any((ask.session, ask.kind) == (session.id, kind) for ask in change.live(Ask).values())


def answer_request(
    change: Change, session: Session, request: str, *, allow: bool, timed_out: bool = False
) -> None:
    answer = Control(action="permission", launch=session.launch, request=request, allow=allow)
    change.control(session, answer.but(timed_out=timed_out))


def audience_of(change: Change, ask: Ask) -> Audience:
    return _audience(change, ask, change.get(Session, ask.session) if ask.session else None)


def _audience(change: Change, ask: Ask, session: Session | None) -> Audience:
    directory = change.get(Directory, Directory().id) or Directory()
    # An ask that only some people can settle names them, one a line.
    named = ask.about.get("people", "").splitlines()
    if wanted := {name: person for name, person in directory.people.items() if name in named}:
        return Audience(wanted)
    return Audience(directory.people, session.started_by if session else "")


def close_overtaken(change: Change, session: Session) -> None:
    for ask in change.live(Ask).values():
        if ask.session == session.id and (why := _overtaken(ask, session)):
            change.save(ask.but(outcome=why))


def _overtaken(ask: Ask, session: Session) -> str:
    if ask.kind == "schedule_spawned":
        return _run(session)
    if session.ending or session.ended:
        return "No longer needed: the session was ended."
    return _OVERTAKEN[ask.kind](ask, session) if ask.kind in _OVERTAKEN else ""


def _run(session: Session) -> str:
    began = session.last_turn or session.ending or session.ended or session.state is State.STUCK
    return "The run is over." if began and not at_work(session) else ""


def _permission(ask: Ask, session: Session) -> str:
    if ask.about["request"] in session.open_requests:
        return ""
    if session.reason in ("recovering", "handoff", "agent_failed", "parked"):
        return "No longer needed: the agent died or was stopped while it waited. Nothing was run."
    return "No longer needed: the turn was interrupted or ended, or the agent withdrew the request."


def _approval(ask: Ask, session: Session) -> str:
    request = session.merge_request
    if not request or request.seen.head != ask.about["commit"]:
        return "Outdated: there is a newer commit."
    if request.seen.state != "open":
        return f"No longer needed: it was {request.seen.state}."
    if ask.about.get("target", session.target) != session.target:
        return f"Outdated: it now merges into {session.target}."
    if request.asked != ask.about["commit"]:
        return "Outdated: it can no longer be merged as it is."
    same = ask.about.get("shown", shown(request)) == shown(request)
    return (
        ""
        if same
        else f"Outdated: {session.target} has moved and changed what would land, or a warning is new."
    )


def _breaker(ask: Ask, session: Session) -> str:
    tripped = session.merge_request and session.merge_request.tripped
    return "" if tripped else "No longer needed: the checks passed, or the merge request is over."


def _blocked(ask: Ask, session: Session) -> str:
    request = session.merge_request
    if not request or request.untracked or request.seen.state != "open":
        return "No longer needed: the merge request is over, or was let go."
    if request.seen.head != ask.about["commit"]:
        return "Outdated: there is a newer commit."
    same = request.seen.pipeline.blocked and request.seen.pipeline.id == ask.about["pipeline"]
    return "" if same else "Outdated: the project's settings have changed, so the checks start afresh."


def _secret(ask: Ask, session: Session) -> str:
    if not session.work.leaks:
        return "No longer needed: no push is held now."
    return (
        ""
        if commits_of(session.work.leaks) == ask.about["commits"]
        else "Outdated: the commits have changed."
    )


def _push(ask: Ask, session: Session) -> str:
    if not session.work.push_error:
        return "No longer needed: the push is no longer failing."
    same = digest(session.work.push_error) == ask.about["error"] and not session.push_tries.pending
    return "" if same else "Outdated: the push was tried again."


def _lost(ask: Ask, session: Session) -> str:
    return "" if session.state is State.STUCK else "No longer needed: the session was started again."


_OVERTAKEN: dict[str, Callable[[Ask, Session], str]] = {
    "permission": _permission,
    "network": _permission,
    "needs_approval": _approval,
    "circuit_breaker": _breaker,
    "session_lost": _lost,
    "session_failed": _lost,
    "setup_failed": _blocked,
    "run_checks": _blocked,
    "secret": _secret,
    "push_failed": _push,
}
