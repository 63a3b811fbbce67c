"""Opening an incident, holding its failures, and the two ways in which it ends."""

from collections.abc import Callable

from pinard_core.features.asks.daemon.asks import open_ask, open_asks
from pinard_core.features.incidents import model as rules
from pinard_core.features.incidents import views as words
from pinard_core.features.incidents.asks import INCIDENT, SharedFailure
from pinard_core.features.incidents.model import Failure, Incident
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Details, kinds
from pinard_core.model.forge import MergeRequest
from pinard_core.model.messages import InboxMessage
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Origin, Session
from pinard_core.store.change import Change, Records


def open_on(records: Records, vigne: str, target: str) -> list[Incident]:
    live = records.live(Incident).values()
    return [one for one in live if (one.vigne, one.target, one.state) == (vigne, target, "open")]


def many_failed(change: Change, vigne: str, target: str, log: str) -> Incident:
    """Open an incident for a shared failure, or add it to a broken target's, whose log may differ."""
    broken = next((one for one in open_on(change, vigne, target) if one.broken), None)
    return _take_in(change, broken or _draft(change, vigne, target, log), log)


def target_failed(change: Change, vigne: str, target: str, log: str, suspect: str = "") -> Incident:
    known = rules.incident_of(change.live(Incident).values(), rules.cause_of(vigne, target, log))
    if known and known.state != "fixed":
        return known
    if known:
        change.save(known.but(state="forgotten"))
    fresh = _draft(change, vigne, target, log).but(suspect=suspect)
    incident = next(iter(open_on(change, vigne, target)), fresh)
    return _take_in(change, incident.but(broken=True, log=log), log)


def _draft(change: Change, vigne: str, target: str, log: str) -> Incident:
    origins = (session.origin for session in rules.bound_for(change.live(Session).values(), vigne, target))
    channels = (Origin(surface=one.surface, channel=one.channel) for one in origins if one.channel)
    origin = next(channels, Origin(surface="incident"))
    id = rules.cause_of(vigne, target, log)
    return Incident(id=id, vigne=vigne, target=target, causes=(), log=log, origin=origin, since=change.now)


def _take_in(change: Change, incident: Incident, log: str) -> Incident:
    incident = incident.but(causes=(*incident.causes, rules.cause_of(incident.vigne, incident.target, log)))
    if not incident.ask:
        details = SharedFailure(vigne=incident.vigne, incident=incident.id)
        incident = incident.but(
            ask=open_ask(change, _session_to_show_it(change, incident), INCIDENT, "", (), details).id
        )
    change.save(incident)
    gather(change, incident)
    return incident


def _session_to_show_it(change: Change, incident: Incident) -> Session | None:
    """The session whose thread shows the ask, in a chat that has no channel for Pinard's own news."""
    directory = change.get(Directory, Directory().id) or Directory()
    bound = rules.bound_for(change.live(Session).values(), incident.vigne, incident.target)
    return next((s for s in bound if s.origin.channel and not directory.channel(s.origin.surface, "")), None)


def members(change: Change, incident: Incident) -> list[Failure]:
    return [
        failure
        for failure in change.live(Failure).values()
        if failure.cause in incident.causes
        and incident.takes(failure.id)
        and rules.stands(failure, change.session(failure.id))
    ]


def gather(change: Change, incident: Incident) -> None:
    """Hold all that belongs to it, and bring its card up to date. A repeat changes nothing."""
    failures = members(change, incident)
    for failure in failures:
        if failure.counted:
            _close_breaker(change, failure.id)
        _amend(change, failure, rules.held)
        change.save(failure.but(counted=0))
    if incident.state == "fixed":
        _update(change, incident)
    elif ask := change.live(Ask).get(incident.ask):
        ids = sorted(failure.id for failure in failures)
        ask = ask.with_details(Details(sessions=tuple(ids)))
        change.save(ask.but(title=words.title(incident), parts=words.parts(incident, ids)))


def mend(change: Change, incident: Incident) -> None:
    _close(change, incident, f"Over: the checks of {incident.target} pass again.")
    _update(change, incident.but(state="fixed", since=change.now))


def _update(change: Change, incident: Incident) -> None:
    failures = members(change, incident)
    for failure in failures:
        change.save(failure.but(over=True))
        if not failure.errand:
            session = change.session(failure.id)
            text = words.update(session, failure.log)
            change.send(session, InboxMessage(type=rules.UPDATE, message=text, sender="daemon"))
        elif not failure.sent:
            _amend(change, failure, rules.excused)
    change.save(incident.but(updated=(*incident.updated, *(failure.id for failure in failures))))


def release(change: Change, incident: Incident, why: str = "") -> None:
    _close(change, incident, why)
    for failure in members(change, incident):
        if not failure.sent:
            _amend(change, failure, rules.released)
    change.save(incident.but(state="released", since=change.now))


def give_up(change: Change, incident: Incident, why: str) -> None:
    """Release the incident's failures, and say so aloud, because its card may have closed long ago."""
    text = f"{why} The agents are sent the failures that were held."
    if any(not failure.sent for failure in members(change, incident)):
        change.notify(f"{words.title(incident)}. {text}", "warning")
    release(change, incident, text)


def _close(change: Change, incident: Incident, outcome: str) -> None:
    if ask := change.live(Ask).get(incident.ask):
        change.save(ask.but(outcome=outcome))


def _close_breaker(change: Change, session: str) -> None:
    for ask in open_asks(change, kinds()["circuit_breaker"], session):
        change.save(ask.but(outcome="No longer needed: that failure is part of an incident."))


def _amend(change: Change, failure: Failure, how: Callable[[MergeRequest, Failure], MergeRequest]) -> None:
    session = change.session(failure.id)
    sessions.save(change, session.but(merge_request=how(session.request, failure)))
