"""`track-mr`, `untrack-mr` and deliveries. The forge is asked apart, so that it holds up no command."""

import asyncio
import logging

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.cuvees import daemon as targets
from pinard_core.features.cuvees import model as cuvees
from pinard_core.features.merges.model import words
from pinard_core.features.merges.model.merge_state import is_watched
from pinard_core.features.sessions.daemon import drafts, sessions
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.features.tracking import model as tracking
from pinard_core.features.tracking.model import Adoption, TrackMr, UntrackMr
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import Result
from pinard_core.model.errors import ConfigError, PinardError, Refused, UsageError
from pinard_core.model.forge import Snapshot
from pinard_core.model.names import digest, pick
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor
from pinard_core.model.session_names import pick_session
from pinard_core.model.sessions import Origin, Session, workers_in
from pinard_core.store.change import Change

log = logging.getLogger(__name__)


def adopt(
    change: Change,
    vigne: str,
    number: int,
    *,
    parcelle: str = "",
    last_note: int = 0,
    last_pipeline: str = "",
    failures: int = 0,
) -> None:
    """Take over from another tool, which has dealt with that much. A repeat changes nothing."""
    adoption = Adoption(
        id=digest(f"imported {vigne} {number}"),
        vigne=vigne,
        number=number,
        parcelle=parcelle,
        by="pinard",
        origin=Origin(surface="import"),
        imported=True,
        last_note=last_note,
        last_pipeline=last_pipeline,
        failures=failures,
    )
    if not change.get(Adoption, adoption.id):
        change.save(adoption)


async def track(daemon: Daemon, change: Change, command: TrackMr, actor: Actor) -> Result:
    vigne, session = _named(daemon, change, command)
    if not command.number:
        raise UsageError("Which merge request? Type: track-mr VIGNE NUMBER")
    adoption = Adoption(
        id=command.adoption,
        vigne=vigne,
        number=command.number,
        session=session.id if session else "",
        by=actor.name,
        origin=command.origin,
    )
    change.save(adoption)
    return Result(text=f"Asking the forge about !{command.number}.", session=adoption.session)


async def untrack(daemon: Daemon, change: Change, command: UntrackMr, actor: Actor) -> Result:
    vigne, session = _named(daemon, change, command)
    if command.number:
        among = [session] if session else change.live(Session).values()
        session = next(
            (s for s in among if tracking.carries(s, vigne, command.number) and is_watched(s)), None
        )
    elif not session:
        raise UsageError("Which merge request? Type: untrack-mr VIGNE NUMBER")
    if not session or not (request := session.merge_request):
        raise UsageError("No such merge request is tracked. `pinard status` lists those that are.")
    sessions.save(change, session.but(merge_request=tracking.let_go(request)))
    text = f"!{request.seen.number} is no longer tracked. {session.id} stays until you kill it."
    return Result(text=text, session=session.id)


def _named(daemon: Daemon, change: Change, command: TrackMr | UntrackMr) -> tuple[str, Session | None]:
    vignes, live = daemon.config.vignes, workers_in(change.live(Session))
    session = live[pick_session(command.session, live, {})] if command.session else None
    names = [pick("project", command.vigne, vignes)] if command.vigne else list(vignes)
    if command.repo:
        repo = pick("repo", command.repo, {vigne.repo for vigne in vignes.values() if vigne.repo})
        names = [name for name in names if vignes[name].repo == repo]
    names = [name for name in names if not session or name == session.vigne]
    if not names:
        raise UsageError("The project, repo and session that you named do not belong together.")
    if len(names) > 1:
        raise UsageError(f"Which project? Type: {command.verb} VIGNE NUMBER")
    return names[0], session


async def adopt_forever(daemon: Daemon) -> None:
    def notice(record: Stored) -> None:
        if isinstance(record, Adoption) and not record.ended:
            tasks.create_task(_pursue(daemon, record))

    async with asyncio.TaskGroup() as tasks:
        daemon.store.listeners.append(notice)
        try:
            for adoption in daemon.store.live(Adoption).values():
                notice(adoption)
            await asyncio.Future()
        finally:
            daemon.store.listeners.remove(notice)


async def _pursue(daemon: Daemon, adoption: Adoption) -> None:
    try:
        await (_deliver if adoption.cuvee else _take_over)(daemon, adoption)
        return
    except PinardError as error:
        result = Result.of(error).but(text=daemon.redact(str(error)))
    except Exception as error:
        # Otherwise the record would stop the daemon at each start.
        log.exception("Could not adopt a merge request.")
        result = Result(status="refused", text=f"Pinard failed at this ({type(error).__name__}).")
    with daemon.store.change() as change:
        change.save(adoption.but(result=result))
        if adoption.imported:
            change.notify(f"{adoption.vigne} !{adoption.number} was not taken over. {result.text}")
        if adoption.continues:
            _give_up(change, adoption, result.text)


def _give_up(change: Change, adoption: Adoption, why: str) -> None:
    """End a session that has not started, and was made for a merge request that it cannot have."""
    if tracking.READING not in change.session(adoption.session).holds:
        return
    sessions.release(change, adoption.session, tracking.READING)
    if not ((session := change.session(adoption.session)).ending or session.ended):
        title = f"!{adoption.number} cannot be continued, so the agent was not started."
        change.tell(session, Card(title=title, tone="bad", parts=(Part(text=why),)))
        sessions.end(change, session, "killed")


async def _take_over(daemon: Daemon, adoption: Adoption) -> None:
    seen = await _snapshot(daemon, adoption)
    # Not its title, which anyone may have written: the task enters the agent's rules.
    task = f"Look after merge request !{adoption.number}"
    fresh = None if adoption.session else await _draft(daemon, adoption, task)
    with daemon.store.change() as change:
        change.save(adoption.but(result=_settle(daemon, change, adoption, seen, fresh)))
        if adoption.continues:
            sessions.release(change, adoption.session, tracking.READING)
    # A poll compares with the plugin's last snapshot, so it would not name what only this one showed.
    daemon.forges.changed(adoption.vigne, adoption.number)


async def _deliver(daemon: Daemon, adoption: Adoption) -> None:
    # Drafted first, so that nothing is opened that no session could look after.
    fresh = await _draft(daemon, adoption, f"Deliver {adoption.cuvee}")
    # The local forge sees only a worktree's own branch, so fixes to the cuvée are pushed to the repository.
    fresh = fresh.but(push_url=fresh.push_url or daemon.vigne(adoption.vigne).path.as_uri())
    seen = await targets.propose(daemon, fresh, adoption.cuvee)
    with daemon.store.change() as change:
        result = _settle(daemon, change, adoption, seen, fresh)
        late = cuvees.stragglers(list(change.live(Session).values()), adoption.vigne, adoption.cuvee)
        text = " ".join(filter(None, (result.text, late, seen.url)))
        change.save(adoption.but(result=result.but(text=text)))


async def _snapshot(daemon: Daemon, adoption: Adoption) -> Snapshot:
    problem = f"adoption:{adoption.id}"
    while True:
        try:
            seen = await daemon.forges.scm(adoption.vigne).snapshot(adoption.number)
        except PinardError as error:
            if not (adoption.imported or adoption.continues) or (
                isinstance(error, UsageError) and not isinstance(error, ConfigError)
            ):
                daemon.alerts.clear(problem)
                raise
            daemon.alerts.note(problem, str(error))
            await asyncio.sleep(daemon.config.poll_seconds)
        else:
            daemon.alerts.clear(problem)
            return seen


async def _draft(daemon: Daemon, adoption: Adoption, task: str) -> Session:
    options = SpawnOptions(adoption.by, adoption.origin, parcelle=adoption.parcelle)
    return await drafts.draft(daemon, adoption.vigne, task, options)


def _settle(
    daemon: Daemon, change: Change, adoption: Adoption, seen: Snapshot, fresh: Session | None
) -> Result:
    live = change.live(Session)
    holders = [s for s in targets.every_session(daemon) if tracking.carries(s, adoption.vigne, seen.number)]
    # The one that tracks it, or else the one that has heard the most.
    last = max(holders, key=lambda s: (is_watched(s), len(s.request.heard)), default=None)
    if last and is_watched(last):
        if adoption.session not in ("", last.id):
            raise Refused(f"{last.id} already looks after !{seen.number}. Let it go first: untrack-mr.")
        return Result(text=f"{last.id} already looks after !{seen.number}.", session=last.id)
    owner = tracking.owner(live.values(), adoption.vigne, seen.branch)
    # A draft has no workspace yet, so it can start from any target.
    fresh = fresh and fresh.but(target=seen.target)
    before = live.get(adoption.session) if adoption.session else owner or fresh
    if not before or before.ending:
        raise Refused(f"{adoption.session} has ended. Name no session to get a new one.")
    request = tracking.first_seen(adoption, seen)
    if last:
        heard = (*last.request.heard, *adoption.heard)
        request = tracking.taken_up(last.request).but(seen=request.seen, endorsers=(), heard=heard)
        # So that restoring it does not give the merge request two sessions.
        change.save(last.but(merge_request=tracking.let_go(last.request)))
    session = tracking.given(before, request, daemon.vigne(adoption.vigne).default_branch)
    sessions.redirect(change, before, session)
    change.tell(session, words.adopted_card(session, seen))
    return Result(text=f"{session.id} looks after !{seen.number}.", session=session.id)


DUTY = Duty(adopt_forever, verbs={TrackMr.verb: track, UntrackMr.verb: untrack})
