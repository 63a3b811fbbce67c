"""What people and the agent are told of a push that is held for a secret."""

from collections.abc import Collection, Iterable

from pinard_core.model.cards import Part
from pinard_core.model.forge import MOST_LEAKS, Leak
from pinard_core.model.text import quoted


def commits_of(leaks: Iterable[Leak]) -> str:
    return " ".join(dict.fromkeys(leak.commit for leak in leaks))


def parts(leaks: Collection[Leak]) -> tuple[Part, ...]:
    """The parts of the ask."""
    advice = (
        "A secret stays in the history even if a later commit removes it. "
        "Send to the agent has these commits rewritten. Push anyway lets only these go."
    )
    return Part(label="Where", style="code", text=_listing(leaks)), Part(text=advice)


def message(leaks: Collection[Leak]) -> str:
    """Tells the agent to rewrite its commits."""
    return (
        "Your commits were not pushed, because they seem to hold a secret at the places below. Rewrite them, "
        "by amending or rebasing, so that none holds it: a new commit that removes it is not enough. "
        f"Do not repeat the secret in your answer.\n\n{quoted(_listing(leaks))}"
    )


def _listing(leaks: Collection[Leak]) -> str:
    lines = [f"{leak.commit[:8]}  {leak.place}" for leak in leaks]
    return "\n".join([*lines, "and perhaps more"] if len(lines) >= MOST_LEAKS else lines)
