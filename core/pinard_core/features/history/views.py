"""`why`: what a session is waiting for, and what would move it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from pinard_core.features.descriptions.model.credits import authority
from pinard_core.features.merges.model.merge_state import ready
from pinard_core.features.merges.model.words import unresolved
from pinard_core.features.plans.model import hold_key
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card, Part
from pinard_core.model.forge import Checks, MergeRequest
from pinard_core.model.sessions import Runtime, Session, State, competes
from pinard_core.model.text import headline, plural

_ITSELF = "It goes on by itself."
_ENDINGS = {
    "merged": "Its work is merged",
    "mr_closed": "Its merge request was closed",
    "killed": "It was killed",
}


class Reason(NamedTuple):
    wait: str
    move: str


def explain(session: Session, asks: Collection[Ask], sessions: Collection[Session]) -> list[Reason]:
    """All that the session waits for: never nothing. `asks` and `sessions` are all the live ones."""
    id = session.id
    if session.ended:
        how = _ENDINGS.get(session.reason, "It has finished")
        return [Reason(f"{how}, and it waits for nothing.", f"`restore {id}` brings it back.")]
    if session.ending:
        return [Reason(f"It is ending, once its work is saved. {session.detail}".strip(), _ITSELF)]
    own = [ask for ask in asks if ask.session == id and ask.policy.priority != "info"]
    worker = () if any(ask.policy.worker_unknown for ask in own) else _worker(session, sessions, bool(own))
    reasons = [*_holds(session), *map(_ask, own), *worker, *_work(session)]
    if (request := session.merge_request) and not request.untracked:
        reasons += _review(session, request)
    parked = " Its worker is parked." if session.reason == "parked" else ""
    return reasons or [Reason(f"It waits for a message.{parked}", f"Reply in its thread, or `kill {id}`.")]


def why_card(session: Session, reasons: list[Reason]) -> Card:
    return Card(
        title=session.title, parts=tuple(Part(text="\n→ ".join(r)) for r in reasons), footer=session.id
    )


def _holds(session: Session) -> Iterator[Reason]:
    for key, sentence in session.holds.items():
        first = key.removeprefix(hold_key(""))
        ask_there = f" `why {first}` says what that one needs." if first != key else ""
        yield Reason(sentence, f"It goes on when that is over, and its messages are kept.{ask_there}")


def _ask(ask: Ask) -> Reason:
    return Reason(
        f"It waits for a person: {headline(ask.title, 200)}",
        f"Use the card's buttons, or `decide {ask.id} {'|'.join(ask.options)}`.",
    )


def _worker(session: Session, sessions: Collection[Session], asking: bool) -> Iterator[Reason]:
    id = session.id
    if session.runtime is Runtime.QUEUED:
        if not session.holds:
            line = [s for s in sessions if s.runtime is Runtime.QUEUED and competes(s)]
            ahead = plural(sum(s.queued_at < session.queued_at for s in line), "session")
            free = "It starts when a worker is free. Kill a session, or raise `max_workers`."
            if session.host or (session.needs and (session.needs.labels or session.needs.afar)):
                free = "It needs a host. `pinard hosts` shows which are full, draining or cut off."
            yield Reason(f"It waits for a free worker, with {ahead} ahead of it.", free)
    elif session.state is State.STUCK:
        move = f"`interrupt {id}` stops the turn." if session.busy else f"Mend that, then `restore {id}`."
        yield Reason(f"It is stuck. {session.detail}".strip(), move)
    elif session.state is State.DETECTING:
        yield Reason("Pinard is checking on its worker, or starting it again.", _ITSELF)
    elif session.reason == "starting" or session.state is State.NOT_STARTED:
        yield Reason(
            "Its workspace and agent are starting. Each `post_create` command may take 30 minutes.", _ITSELF
        )
    elif session.state is State.WORKING:
        progress = headline(session.progress, 200)
        yield Reason(
            f"The agent is working. {progress}".strip(), f"{_ITSELF} `interrupt {id}` stops the turn."
        )
    elif session.state is State.NEEDS_INPUT:
        if not asking:
            yield Reason(
                "The agent has asked for something.", "`asks` shows it, unless it was just answered."
            )
    elif session.last_turn == "failed":
        yield Reason("Its last turn failed.", "Reply in its thread to try again.")
    elif session.last_turn == "interrupted":
        yield Reason("Its last turn was interrupted.", "Reply in its thread to carry on.")


def _work(session: Session) -> Iterator[Reason]:
    work = session.work
    if work.leaks:
        yield Reason(work.push_error, "The agent must rewrite the commits, unless someone lets them go.")
    elif work.push_error:
        error = headline(" ".join(work.push_error.split()), 300)
        yield Reason(f"Its commits could not be pushed: {error}", "It is tried again, then `asks` shows it.")
    if work.uncommitted and not (session.busy or work.push_error):
        files = plural(len(work.uncommitted), "file")
        yield Reason(f"It left {files} uncommitted.", f"`commit {session.id}` commits that.")
    if work.head and not session.merge_request:
        yield Reason("Its merge request is not open yet.", "Pinard keeps trying. `status` shows any problem.")


def _review(session: Session, request: MergeRequest) -> Iterator[Reason]:
    seen = request.seen
    if request.stale:
        yield Reason("The forge does not answer, so this may be out of date.", "`status` shows the problem.")
    if seen.state == "open":
        yield from list(_obstacles(session, request)) or [_approval(request)]
    elif seen.state == "closed":
        yield Reason(f"!{seen.number} was closed without being merged.", "New commits open another.")
    elif seen.target_pipeline and seen.target_pipeline.checks is Checks.FAILED:
        yield Reason(
            f"It is merged, and {session.target} failed after that.", "A fix opens a new merge request."
        )
    else:
        yield Reason(
            f"It is merged, and stays until {session.target} is checked.", f"Wait, or `kill {session.id}`."
        )


def _obstacles(session: Session, request: MergeRequest) -> Iterator[Reason]:
    seen, name = request.seen, f"!{request.seen.number}"
    if request.tripped:
        yield Reason(f"The checks of {name} keep failing, so the agent is no longer told.", "Retry tells it.")
    elif seen.pipeline.checks is Checks.FAILED:
        move = "A passing run moves it. `asks` shows if an incident holds the failure back from the agent."
        yield Reason(f"The checks of {name} failed.", move)
    elif seen.pipeline.blocked:
        yield Reason(f"The checks of {name} have not run.", "`asks` shows what they wait for.")
    elif stopped := ", ".join(seen.pipeline.stopped):
        yield Reason(f"The checks of {name} have stopped: {stopped}.", "Start them again, or on the forge.")
    elif awaited := ", ".join(seen.pipeline.awaited):
        yield Reason(f"{name} waits for a required check to appear: {awaited}.", "Look on the forge.")
    elif seen.pipeline.queued:
        move = "They start when another test run ends. `max_workers` is how many run at once."
        yield Reason(f"The checks of {name} are queued.", move)
    elif seen.pipeline.checks is Checks.RUNNING:
        yield Reason(f"The checks of {name} are running.", _ITSELF)
    if seen.conflict:
        yield Reason(f"{name} conflicts with {session.target}.", "The agent must merge that in, and commit.")
    if request.card_is_held:
        yield Reason(f"{name} waits for a review, or for the agent's answer to one.", "The card follows.")
    if seen.draft:
        yield Reason(f"{name} is a draft.", "Mark it as ready, on the forge.")
    if seen.unresolved_discussions:
        yield Reason(unresolved(seen), "Resolve each on the forge.")
    for blocker in seen.blockers if ready(seen) else ():
        yield Reason(blocker, "An approval is kept, and it merges once that has cleared.")
    if request.change_request:
        yield Reason("Changes were requested.", "Pinard asks for approval again when the agent has answered.")


def _approval(request: MergeRequest) -> Reason:
    name = f"!{request.seen.number}"
    if approval := request.approval:
        stages = {
            "waits for its turn in a run of merges": approval.queued,
            "is in the forge's queue": request.seen.queued,
            "is being brought up to date": request.seen.behind,
        }
        when = next((stage for stage, holds in stages.items() if holds), "is being merged")
        return Reason(f"{name} {when}. {authority(approval)}", _ITSELF)
    if request.refusal:
        return Reason(f"{name} did not merge: {request.refusal}", "Mend that, then approve it again.")
    who = request.quorum.wording(request.votes) or "An approver's click merges it."
    return Reason(f"{name} is ready, and needs approval.", who)
