"""What follows a push that failed, or is held for a secret, and what people and the agent are told."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Literal

from pinard_core.model.cards import Part
from pinard_core.model.forge import MOST_LEAKS, Leak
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


def failure_message(work: Work) -> str:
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


def failure_parts(session: Session) -> tuple[Part, ...]:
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


def commits_of(leaks: Iterable[Leak]) -> str:
    return " ".join(dict.fromkeys(leak.commit for leak in leaks))


def secret_parts(leaks: Collection[Leak]) -> tuple[Part, ...]:
    """The parts of the ask."""
    advice = (
        "A secret stays in the history even if a later commit removes it. "
        "Send to the agent has these commits rewritten. Push anyway lets only these go."
    )
    return Part(label="Where", style="code", text=_listing(leaks)), Part(text=advice)


def secret_message(leaks: Collection[Leak]) -> str:
    """Tells the agent to rewrite its commits."""
    return (
        "Your commits were not pushed, because they seem to hold a secret at the places below. Rewrite them, "
        "by amending or rebasing, so that none holds it: a new commit that removes it is not enough. "
        f"Do not repeat the secret in your answer.\n\n{quoted(_listing(leaks))}"
    )


def _listing(leaks: Collection[Leak]) -> str:
    lines = [f"{leak.commit[:8]}  {leak.place}" for leak in leaks]
    return "\n".join([*lines, "and perhaps more"] if len(lines) >= MOST_LEAKS else lines)
