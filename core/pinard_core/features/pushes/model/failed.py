"""What follows a failed push: the agent is told, it is retried, or a person is asked."""

from datetime import datetime, timedelta
from typing import Literal

from pinard_core.model.cards import Part
from pinard_core.model.lifecycle import Trigger, allows
from pinard_core.model.sessions import Session, State, Work, idle
from pinard_core.model.text import quoted

TITLE = "The agent's work could not be pushed."
# A form of Try again, for a push that would remove someone else's commits.
OVERWRITE = "retry-overwriting"
RETRY_SECONDS = (10, 60, 180)

Step = Literal["tell", "retry", "ask"]


def next_step(session: Session) -> tuple[Step, datetime] | None:
    """What to do about a failed push, and when. None if nothing failed, or something else comes first."""
    work, tries = session.work, session.push_tries
    parked = session.state is State.IDLE and allows(session, Trigger.WAKE)
    if not work.push_error or work.leaks or tries.pending or session.holds or not (idle(session) or parked):
        return None
    # After an interrupt or a failure, another turn is for a person to start.
    if session.last_turn == "finished":
        if work.push_problem and work.push_problem not in tries.told:
            return "tell", session.since
        if not work.push_problem and tries.retries < len(RETRY_SECONDS):
            return "retry", session.since + timedelta(seconds=RETRY_SECONDS[tries.retries])
    return "ask", session.since


def message(work: Work) -> str:
    """Tells the agent of the failed push."""
    advice = (
        "If the forge objects to a message, an author or a file, amend or rebase the commits that it names: "
        "a new commit on top is not enough. "
        if work.push_problem == "refused"
        else "Put that right, and lose no work. "
    )
    return (
        f"Pinard could not push your work.\n\n{quoted(work.push_error)}\n\n"
        f"{advice}If you cannot mend it, say why. Do not push: Pinard tries again when your turn ends."
    )


def parts(session: Session) -> tuple[Part, ...]:
    """The parts of the ask."""
    work, tries = session.work, session.push_tries
    advice = ["The commits are safe in the workspace."]
    if work.push_problem in tries.told:
        advice.append("The agent was told, and has not mended it.")
    if work.push_problem == "refused" and not work.head:
        advice.append("If the branch's name is refused, set `branch_prefix`, and Pinard pushes again.")
    if work.dropped:
        advice.append("Push anyway removes the commits named here from the branch, and no other.")
    return Part(style="code", text=work.push_error), Part(text=" ".join(advice))
