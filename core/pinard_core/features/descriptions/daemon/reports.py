"""Takes in what an agent says and shows of its work: the tool `describe`, and its screenshots."""

from pinard_core.agent_side.tools import Describe
from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.descriptions.model import screenshots
from pinard_core.model.errors import Refused
from pinard_core.model.events import FileShared, TurnEnded, WorkerEvent
from pinard_core.model.forge import Evidence, Snapshot, WriteUp
from pinard_core.model.sessions import Session


async def _describe(daemon: Daemon, session: Session, said: Describe) -> str:
    if session.adopted:
        raise Refused("This merge request is someone else's, so its title and description stay as they are.")
    title, description = daemon.redact(said.title), daemon.redact(said.description)
    with daemon.store.change() as change:
        change.save(change.session(session.id).but(write_up=WriteUp(title=title, description=description)))
    return "Saved. The merge request gets it when your turn ends, except where a person has edited it."


def _noted(session: Session, event: WorkerEvent) -> Session:
    if isinstance(event, FileShared) and not session.conducts:
        return session.but(screenshots=screenshots.after_sharing(session.screenshots, event))
    if not isinstance(event, TurnEnded):
        return session
    if (write_up := session.write_up) and write_up.merged is None:
        session = session.but(write_up=write_up.but(merged=len(session.merged_heads)))
    shots = screenshots.after_turn(session.screenshots, session.work, event.work)
    session, request = session.but(screenshots=shots), session.merge_request
    # A card that is open already is drawn again.
    if request and (shown := _evidence(session, request.seen)):
        return session.but(merge_request=request.but(evidence=request.evidence | {screenshots.NAME: shown}))
    return session


def _evidence(session: Session, seen: Snapshot) -> Evidence | None:
    shots, request = session.screenshots, session.merge_request
    # The forge may have rebased the same change.
    heads = request.heads if request and request.seen.head == seen.head else (seen.head,)
    return screenshots.evidence(shots).but(commit=seen.head) if shots.commit in heads else None


def _first_evidence(_: Config, session: Session, seen: Snapshot) -> Evidence | None:
    return _evidence(session, seen)


DUTY = Duty(calls={"describe": _describe}, evidence={screenshots.NAME: _first_evidence}, on_event=_noted)
