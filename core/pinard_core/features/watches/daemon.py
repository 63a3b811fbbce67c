"""Keeps the watches in vignes.yaml, takes in their alerts, and starts one session for each."""

from datetime import datetime

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.people.daemon.verbs import edit_config
from pinard_core.features.sessions.daemon import drafts
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.features.watches import model as rules
from pinard_core.features.watches.edits import plan_watch
from pinard_core.features.watches.model import Alert, ChangeWatch, Investigate, Sighting
from pinard_core.features.watches.views import listing
from pinard_core.model.approvals import BY_ALERT
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


async def _watch(daemon: Daemon, change: Change, command: ChangeWatch, actor: Actor) -> Result:
    directory = daemon.config.directory()
    if command.vigne.lower() in ("", "list") and command.vigne not in directory.vignes:
        return Result(text=listing(directory.watches, rules.channel_of(command.origin)))
    return await edit_config(daemon, lambda directory: plan_watch(directory, command))


async def _sighting(daemon: Daemon, change: Change, seen: Sighting, actor: Actor) -> Result:
    watch = rules.watch_for(daemon.config.directory().watches, seen)
    if not watch or _is_our_notifier(daemon, seen.speaker.user):
        raise Refused("That message matches no watch.")
    # Before the title is clipped, which could cut a secret in two.
    seen = seen.but(subject=daemon.redact(seen.subject))
    alert = rules.take_in(change.live(Alert).values(), watch, seen, change.now)
    if alert.count > 1:
        change.save(alert)
        return Result(text="Counted.")
    if watch.start and not alert.cap:
        try:
            alert = await _start_confined(daemon, change, alert, seen)
        except PinardError as error:
            alert = alert.but(not_started=daemon.redact(str(error)))
    change.save(alert)
    return Result(text="Taken in.", session=alert.session)


def _is_our_notifier(daemon: Daemon, author: str) -> bool:
    """A notifier posts through a webhook, as another bot would. The webhook's address has the author's id."""
    return any(f"/{author}/" in value for value in daemon.vignoble.env.values())


async def _start_confined(daemon: Daemon, change: Change, alert: Alert, seen: Sighting) -> Alert:
    session = await _draft(daemon, alert, SpawnOptions(BY_ALERT, alert.origin), private=seen.private)
    if not session.sandboxed:
        off = not daemon.vigne(alert.vigne).confinement
        cause = f"{alert.vigne} has no sandbox." if off else await daemon.host.obstacle()
        raise Refused(f"The agent would not be confined: {cause}")
    # Whichever host it goes to must confine it, or not run it.
    session = session.but(needs=session.needs and session.needs.but(sandbox=True))
    drafts.start(change, session, conversation=rules.as_material(seen))
    change.audit(BY_ALERT, alert.origin.surface, "spawn", session.id, alert.vigne)
    return _given_to(alert, session)


async def _investigate(daemon: Daemon, change: Change, click: Investigate, actor: Actor) -> Result:
    alert = rules.on_offer(change.live(Alert).get(click.alert))
    session = await _draft(daemon, alert, SpawnOptions(actor.name, click.origin), private=click.private)
    drafts.start(change, session, click.attachments, click.conversation)
    change.save(_given_to(alert, session))
    return Result(text=f"Starting {session.id}.", session=session.id)


async def _draft(daemon: Daemon, alert: Alert, options: SpawnOptions, *, private: bool) -> Session:
    session = await drafts.with_deadline(drafts.draft(daemon, alert.vigne, rules.TASK, options), "answer")
    return session.but(threading="joined", private=private, subject=f"Alert: {alert.title}")


def _given_to(alert: Alert, session: Session) -> Alert:
    return alert.but(session=session.id, started_by=session.started_by)


def _look(daemon: Daemon, change: Change) -> datetime | None:
    """Take the offer off an alert under which someone has started a session by a mention, or that is old."""
    sessions = rules.by_first_message(change.live(Session).values())
    for alert in change.live(Alert).values():
        if not alert.session and (session := sessions.get(alert.origin)):
            change.save(_given_to(alert, session))
    for alert in rules.expired(change.live(Alert).values(), change.now):
        change.save(alert.but(over=True))
    return min((alert.expires_at for alert in change.live(Alert).values()), default=None)


def _matters(record: Stored) -> bool:
    if isinstance(record, Session):
        return record.threading != "new" and not record.last_event
    return isinstance(record, Alert) and record.count == 1


DUTY = Duty(
    reconcile(_look, _matters),
    verbs={ChangeWatch.verb: _watch, Sighting.verb: _sighting, Investigate.verb: _investigate},
)
